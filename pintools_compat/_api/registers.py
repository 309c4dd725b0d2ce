"""The registers, with Pin's numbers, and the calls that are about them."""

from typing import NamedTuple

from pintools_compat._api.call import Topic, alias, formula, helper, native

TOOL_REGISTER_COUNT = 32


class Register(NamedTuple):
    name: str
    size: int
    whole: str
    """The widest register that it is a part of."""


def _wholes(names: str, size: int) -> list[Register]:
    return [Register(name, size, name) for name in names.split()]


def _family(stem: str, count: int, size: int, whole: str = "") -> list[Register]:
    return [Register(f"{stem}{n}", size, f"{whole or stem}{n}") for n in range(count)]


REGISTERS = [
    *_wholes("INVALID_ NONE IMM", 0),
    *_wholes("RDI RSI RBP RSP RBX RDX RCX RAX R8 R9 R10 R11 R12 R13 R14 R15", 8),
    *_wholes("SEG_CS SEG_SS SEG_DS SEG_ES SEG_FS SEG_GS", 2),
    *_wholes("RFLAGS RIP", 8),
    *(
        Register(letter + part, size, f"R{letter}X")
        for letter in "ACDB"
        for part, size in (("L", 1), ("H", 1), ("X", 2))
    ),
    *(Register(name, 2, f"R{name}") for name in ("BP", "SI", "DI", "SP", "FLAGS", "IP")),
    *(
        Register(part, size, f"R{name}")
        for name in ("DI", "SI", "BP", "SP")
        for part, size in ((f"E{name}", 4), (f"{name}L", 1))
    ),
    *(Register(f"E{name}", 4, f"R{name}") for name in ("BX", "DX", "CX", "AX", "FLAGS", "IP")),
    *(
        Register(f"R{n}{part}", size, f"R{n}")
        for n in range(8, 16)
        for part, size in (("B", 1), ("W", 2), ("D", 4))
    ),
    # From here on, the numbers differ from one version of Pin to the next.
    *_family("MM", 8, 8),
    *_family("XMM", 32, 16, "ZMM"),
    *_family("YMM", 32, 32, "ZMM"),
    *_family("ZMM", 32, 64),
    *_family("K", 8, 8),
    *_wholes("MXCSR MXCSRMASK", 4),
    *_wholes("ORIG_RAX", 8),
    *_wholes("FPCW FPSW", 2),
    *_wholes("FPTAG", 1),
    *_wholes("FPIP_OFF", 4),
    *_wholes("FPIP_SEL FPOPCODE", 2),
    *_wholes("FPDP_OFF", 4),
    *_wholes("FPDP_SEL FPTAG_FULL", 2),
    *_family("ST", 8, 10),
    *_family("DR", 8, 8),
    *_family("CR", 5, 8),
    *_wholes("TSSR LDTR TR", 2),
    *_wholes("X87", 160),
    *_family("TMM", 8, 1024),
    *_wholes("SEG_GS_BASE SEG_FS_BASE", 8),
    *_family("INST_G", TOOL_REGISTER_COUNT, 8),
    *_wholes("LAST", 0),
]
NUMBERS = {register.name: number for number, register in enumerate(REGISTERS)}

_RANGES = {
    "GR": ("RDI", "R15"),
    "SEG": ("SEG_CS", "SEG_GS"),
    "MM": ("MM0", "MM7"),
    "XMM": ("XMM0", "XMM31"),
    "YMM": ("YMM0", "YMM31"),
    "ZMM": ("ZMM0", "ZMM31"),
    "K": ("K0", "K7"),
    "ST": ("ST0", "ST7"),
    "FR": ("MM0", "ST7"),
    "FPST": ("FPCW", "FPTAG_FULL"),
    "MACHINE": ("RDI", "TMM7"),
    "APPLICATION": ("RDI", "TMM7"),
    "INST": ("INST_G0", "INST_G31"),
}
OTHER_NAMES = {
    "INST_PTR": "RIP",
    "STACK_PTR": "RSP",
    "GFLAGS": "RFLAGS",
    "FIRST": "NONE",
    "ORIG_GAX": "ORIG_RAX",
    "PHYSICAL_CONTEXT_BEGIN": "RDI",
    "PHYSICAL_CONTEXT_END": "RIP",
    **{f"G{name}": f"R{name}" for name in ("DI", "SI", "BP", "BX", "DX", "CX", "AX")},
    **{f"{group}_BASE": first for group, (first, _) in _RANGES.items()},
    **{f"{group}_LAST": last for group, (_, last) in _RANGES.items()},
}


def short_name(register: Register) -> str:
    if register.name == "INVALID_":
        return "*invalid*"
    is_selector = register.name.startswith("SEG_") and register.size == 2
    return register.name.lower().removeprefix("seg_" if is_selector else "")


def _within(group: str) -> str:
    return f"REG_{group}_BASE <= reg and reg <= REG_{group}_LAST"


def _general(size: int) -> str:
    return f"REG_is_gr(REG_FullRegName(reg)) and REG_Size(reg) == {size}"


TOPIC = Topic(
    "Registers and contexts",
    [
        helper("string REG_StringShort(REG reg)", "Its name, such as `eax`."),
        helper("REG REG_FullRegName(REG reg)", "The widest that holds it: zmm0 for xmm0."),
        helper("UINT32 REG_Size(REG reg)", "In bytes."),
        helper("REGWIDTH REG_Width(REG reg)", "Its size, as a `REGWIDTH_*`."),
        formula("REG REG_INVALID()", "No register.", "REG_INVALID_"),
        formula("BOOL REG_valid(REG reg)", "Whether it is a register.", "reg != REG_INVALID_"),
        formula("BOOL REG_is_reg(REG reg)", "Likewise.", "REG_RDI <= reg and reg < REG_LAST"),
        formula("BOOL REG_is_machine(REG reg)", "One of the processor's.", _within("MACHINE")),
        alias("REG_is_application", "REG_is_machine"),
        formula("BOOL REG_is_gr(REG reg)", "A whole general register.", _within("GR")),
        alias("REG_is_gr64", "REG_is_gr"),
        alias("REG_is_gr_type", "REG_is_gr"),
        formula("BOOL REG_is_gr32(REG reg)", "Such as eax.", _general(4)),
        formula("BOOL REG_is_gr16(REG reg)", "Such as ax.", _general(2)),
        formula("BOOL REG_is_gr8(REG reg)", "Such as al or ah.", _general(1)),
        alias("REG_is_Half32", "REG_is_gr32"),
        alias("REG_is_Half16", "REG_is_gr16"),
        alias("REG_is_Any8", "REG_is_gr8"),
        formula(
            "BOOL REG_is_Upper8(REG reg)",
            "Such as ah.",
            "reg == REG_AH or reg == REG_BH or reg == REG_CH or reg == REG_DH",
        ),
        formula(
            "BOOL REG_is_Lower8(REG reg)",
            "Such as al.",
            "REG_is_gr8(reg) and not REG_is_Upper8(reg)",
        ),
        formula(
            "BOOL REG_is_partialreg(REG reg)",
            "A part of a general register, the flags or rip.",
            "REG_AL <= reg and reg <= REG_R15D",
        ),
        formula("BOOL REG_is_seg(REG reg)", "A segment selector.", _within("SEG")),
        formula(
            "BOOL REG_is_seg_base(REG reg)",
            "The base of fs or gs.",
            "reg == REG_SEG_FS_BASE or reg == REG_SEG_GS_BASE",
        ),
        formula("BOOL REG_is_flags(REG reg)", "rflags.", "reg == REG_RFLAGS"),
        formula(
            "BOOL REG_is_flags_any_size_type(REG reg)",
            "rflags, or a part of it.",
            "REG_FullRegName(reg) == REG_RFLAGS",
        ),
        alias("REG_is_flags_type", "REG_is_flags"),
        formula("BOOL REG_is_stackptr_type(REG reg)", "rsp.", "reg == REG_RSP"),
        formula("BOOL REG_is_mm(REG reg)", "An MMX register.", _within("MM")),
        formula("BOOL REG_is_xmm(REG reg)", "A vector of 128 bits.", _within("XMM")),
        formula("BOOL REG_is_ymm(REG reg)", "A vector of 256 bits.", _within("YMM")),
        formula("BOOL REG_is_zmm(REG reg)", "A vector of 512 bits.", _within("ZMM")),
        formula(
            "BOOL REG_is_xmm_ymm_zmm(REG reg)",
            "A vector of any of those sizes.",
            "REG_XMM_BASE <= reg and reg <= REG_ZMM_LAST",
        ),
        formula("BOOL REG_is_xmm_ymm(REG reg)", "Either.", "REG_is_xmm(reg) or REG_is_ymm(reg)"),
        formula("BOOL REG_is_k_mask(REG reg)", "A mask of AVX-512.", _within("K")),
        formula("BOOL REG_is_st(REG reg)", "One of the x87 stack.", _within("ST")),
        alias("REG_is_x87_reg", "REG_is_st"),
        formula("BOOL REG_is_fpst(REG reg)", "A status register of the x87.", _within("FPST")),
        formula("BOOL REG_is_mxcsr(REG reg)", "mxcsr.", "reg == REG_MXCSR"),
        formula(
            "BOOL REG_is_fr(REG reg)",
            "Any of x87, MMX, SSE or AVX.",
            "REG_MM0 <= reg and reg <= REG_ST7 and reg != REG_ORIG_RAX and not REG_is_k_mask(reg)",
        ),
        formula("BOOL REG_is_inst(REG reg)", "A tool register.", _within("INST")),
        alias("REG_is_pin_inst", "REG_is_inst"),
        formula(
            "REG REG_corresponding_ymm_reg(REG reg)",
            "ymmN for xmmN.",
            "reg + (REG_YMM0 - REG_XMM0)",
        ),
        formula("REG REG_corresponding_zmm_reg(REG reg)", "zmmN for xmmN.", "REG_FullRegName(reg)"),
        native("REG PIN_ClaimToolRegister()", "A register that is the tool's, in each thread."),
        native("ADDRINT PIN_GetContextReg(const CONTEXT *context, REG reg)", "Up to 64 bits."),
        helper(
            "VOID PIN_GetContextRegval(const CONTEXT *context, REG reg, UINT8 *to)",
            "Copies a register of any size.",
            "`to` is a `bytearray`.",
        ),
        native(
            "VOID PIN_SetContextReg(CONTEXT *context, REG reg, ADDRINT value)",
            "Only for a tool register.",
        ),
        native("VOID PIN_SaveContext(const CONTEXT *context, CONTEXT *to)", "Copies a context."),
        helper("VOID REGSET_Insert(REGSET &registers, REG reg)", "Adds one."),
        helper("VOID REGSET_Remove(REGSET &registers, REG reg)", "Takes one out."),
        helper("VOID REGSET_Clear(REGSET &registers)", "Takes all out."),
        helper("VOID REGSET_AddAll(REGSET &registers)", "Adds all."),
        helper("BOOL REGSET_Contains(const REGSET &registers, REG reg)", "Whether it is in."),
        helper("UINT32 REGSET_PopCount(const REGSET &registers)", "How many are in."),
        helper("REG REGSET_PopNext(REGSET &registers)", "Takes the lowest out."),
    ],
)
