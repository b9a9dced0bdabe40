/* What four-lane instruction sets without masks do one lane at a time. */
#define V_MASKS_ARE_FREE 0
/* Skipping zeros is bound by loads, and has not been seen to pay with vectors this short. */
#define V_LACKS_SQUEEZE

INLINE vf v_load_part(const float *p, int count) {
    return (vf){p[0], count > 1 ? p[1] : 0, count > 2 ? p[2] : 0, count > 3 ? p[3] : 0};
}

INLINE void v_store_part(float *p, vf v, int count) {
    p[0] = v[0];
    if (count > 1) p[1] = v[1];
    if (count > 2) p[2] = v[2];
    if (count > 3) p[3] = v[3];
}
