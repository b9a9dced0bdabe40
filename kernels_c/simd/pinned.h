/* A tile fills most of x86's registers, and compilers then shuffle its values about and spill some. So each is pinned.
 *
 * The including header defines V_REGISTER, the registers' name; V_CONSTRAINT, their letter in inline assembly; and
 * EACH_SUM and EACH_FACTOR, which share the registers out through IN_4_REGISTERS, the factors from FIRST_FACTOR on. */
#define V_PINS_REGISTERS

#define IN_REGISTER(number, value, ...)                         \
    case number: {                                              \
        register vf pinned __asm__(V_REGISTER #number) = value; \
        __asm__ volatile(__VA_ARGS__);                          \
        return pinned;                                          \
    }
#define IN_4_REGISTERS(a, b, c, d, ...) \
    IN_REGISTER(a, __VA_ARGS__) IN_REGISTER(b, __VA_ARGS__) IN_REGISTER(c, __VA_ARGS__) IN_REGISTER(d, __VA_ARGS__)

INLINE vf v_factor(int slot, vf v) {
    switch (FIRST_FACTOR + slot) { EACH_FACTOR(v, "" : "+" V_CONSTRAINT(pinned)) }
    return v;
}

INLINE vf v_accumulate(int slot, vf sum, vf a, vf b) {
    switch (slot) {
        EACH_SUM(sum, "vfmadd231ps %2, %1, %0" : "+" V_CONSTRAINT(pinned) : V_CONSTRAINT(a), V_CONSTRAINT(b))
    }
    return v_fma(a, b, sum);
}

INLINE vf v_accumulate_from(int slot, vf sum, vf a, const float *b) {
    const vf_unaligned *factor = (const vf_unaligned *)b;
    switch (slot) { EACH_SUM(sum, "vfmadd231ps %2, %1, %0" : "+" V_CONSTRAINT(pinned) : V_CONSTRAINT(a), "m"(*factor)) }
    return v_fma(a, *factor, sum);
}
