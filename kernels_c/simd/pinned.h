/* A tile fills most of x86's registers, and compilers then shuffle its values about and spill some. So each is pinned.
 *
 * The including header defines V_REGISTER, the registers' name; V_CONSTRAINT, their letter in inline assembly; and
 * EACH_SUM and EACH_FACTOR, which share the registers out through IN_4_REGISTERS, the factors from FIRST_FACTOR on;
 * and LAST_REGISTER. */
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

/* For an instruction that adds a product of `a` and `b`, its operands in that order, to a sum. */
#define RETURN_IF_PINNED(slot, sum, instruction, a, b)                                                         \
    switch (slot) {                                                                                            \
        EACH_SUM(sum, instruction " %2, %1, %0" : "+" V_CONSTRAINT(pinned) : V_CONSTRAINT(a), V_CONSTRAINT(b)) \
    }

INLINE vf v_accumulate(int slot, vf sum, vf a, vf b) {
    RETURN_IF_PINNED(slot, sum, "vfmadd231ps", a, b);
    return v_fma(a, b, sum);
}

/* Takes each lane as two 16-bit integers, and the sum as 32-bit ones. The last register holds the products. */
INLINE vf v_add_pair_products(int slot, vf sum, vf a, vf b) {
    switch (slot) {
        EACH_SUM(sum,
                 "vpmaddwd %2, %1, %%" LAST_REGISTER "\n\tvpaddd %%" LAST_REGISTER
                 ", %0, %0" : "+" V_CONSTRAINT(pinned) : V_CONSTRAINT(a),
                 V_CONSTRAINT(b) : LAST_REGISTER)
    }
    __builtin_unreachable();
}

/* The same for four unsigned bytes times four signed ones. Each pair of products saturates at 16 bits. */
INLINE vf v_add_quad_products(int slot, vf sum, vf codes, vf weights) {
    const vi ones = (vi){0} + 0x10001;
    switch (slot) {
        EACH_SUM(sum,
                 "vpmaddubsw %2, %1, %%" LAST_REGISTER "\n\tvpmaddwd %3, %%" LAST_REGISTER ", %%" LAST_REGISTER
                 "\n\tvpaddd %%" LAST_REGISTER ", %0, %0" : "+" V_CONSTRAINT(pinned) : V_CONSTRAINT(codes),
                 V_CONSTRAINT(weights), V_CONSTRAINT(ones) : LAST_REGISTER)
    }
    __builtin_unreachable();
}

INLINE vf v_accumulate_from(int slot, vf sum, vf a, const float *b) {
    const vf_unaligned *factor = (const vf_unaligned *)b;
    switch (slot) { EACH_SUM(sum, "vfmadd231ps %2, %1, %0" : "+" V_CONSTRAINT(pinned) : V_CONSTRAINT(a), "m"(*factor)) }
    return v_fma(a, *factor, sum);
}
