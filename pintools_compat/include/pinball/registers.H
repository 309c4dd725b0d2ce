/* Registers, sets of them, and their values. */
#pragma once

namespace LEVEL_BASE
{

inline std::string REG_StringShort(REG reg) { return pinball_detail::row_of(reg).name; }
inline REG REG_FullRegName(REG reg) { return REG(pinball_detail::row_of(reg).whole); }
inline UINT32 REG_Size(REG reg) { return pinball_detail::row_of(reg).size; }

inline REGWIDTH REG_Width(REG reg)
{
    static const UINT32 sizes[REGWIDTH_INVALID] = {1, 2, 4, 8, 10, 16, 32, 64, 160};
    int width = 0;
    while (width < REGWIDTH_INVALID && sizes[width] != REG_Size(reg))
        width++;
    return REGWIDTH(width);
}

inline REG &operator++(REG &reg) { return reg = REG(reg + 1); }
inline REG &operator--(REG &reg) { return reg = REG(reg - 1); }
inline REG operator++(REG &reg, int) { return REG(++reg - 1); }
inline REG operator--(REG &reg, int) { return REG(--reg + 1); }

const UINT32 MAX_BYTES_PER_PIN_REG = 64, MAX_WORDS_PER_PIN_REG = 32, MAX_DWORDS_PER_PIN_REG = 16,
             MAX_QWORDS_PER_PIN_REG = 8, MAX_FLOATS_PER_PIN_REG = 16, MAX_DOUBLES_PER_PIN_REG = 8;

union PIN_REGISTER {
    UINT8 byte[MAX_BYTES_PER_PIN_REG];
    UINT16 word[MAX_WORDS_PER_PIN_REG];
    UINT32 dword[MAX_DWORDS_PER_PIN_REG];
    UINT64 qword[MAX_QWORDS_PER_PIN_REG];
    INT8 s_byte[MAX_BYTES_PER_PIN_REG];
    INT16 s_word[MAX_WORDS_PER_PIN_REG];
    INT32 s_dword[MAX_DWORDS_PER_PIN_REG];
    INT64 s_qword[MAX_QWORDS_PER_PIN_REG];
    FLT32 flt[MAX_FLOATS_PER_PIN_REG];
    FLT64 dbl[MAX_DOUBLES_PER_PIN_REG];
};

inline VOID PIN_GetContextRegval(const CONTEXT *context, REG reg, UINT8 *to)
{
    pinball_PIN_GetContextRegval(pinball_word(context), reg, to);
}

struct REGSET {
    BOOL has[REG_LAST + 1] = {};
};

inline VOID REGSET_Insert(REGSET &registers, REG reg) { registers.has[reg] = true; }
inline VOID REGSET_Remove(REGSET &registers, REG reg) { registers.has[reg] = false; }
inline VOID REGSET_Clear(REGSET &registers) { registers = REGSET(); }
inline BOOL REGSET_Contains(const REGSET &registers, REG reg) { return registers.has[reg]; }

inline VOID REGSET_AddAll(REGSET &registers)
{
    for (REG reg = REG_RDI; reg < REG_LAST; ++reg)
        REGSET_Insert(registers, reg);
}

inline UINT32 REGSET_PopCount(const REGSET &registers)
{
    UINT32 count = 0;
    for (BOOL is_in : registers.has)
        count += is_in;
    return count;
}

inline REG REGSET_PopNext(REGSET &registers)
{
    for (REG reg = REG_FIRST; reg < REG_LAST; ++reg)
        if (REGSET_Contains(registers, reg)) {
            REGSET_Remove(registers, reg);
            return reg;
        }
    return REG_INVALID_;
}

} // namespace LEVEL_BASE
