"""The twin of survey.cpp. The test lists the calls in queries.json."""

import json
from pathlib import Path

from pintools_compat import pin
from pintools_compat._api import CALLS

QUERIES = json.loads(Path("queries.json").read_text())


def show(label, call, *arguments):
    value = getattr(pin, call)(*arguments)
    value = bool(value) if CALLS[call].result == "INS" else value
    print(label, call, int(value) if isinstance(value, bool) else value, sep="\t")


def show_all(label, kind, *arguments):
    for call in QUERIES[kind]:
        show(label, call, *arguments)


def chain(first, following):
    while first:
        yield first
        first = following(first)


def instructions(rtn):
    pin.RTN_Open(rtn)
    for ins in chain(pin.RTN_InsHead(rtn), pin.INS_Next):
        label = pin.INS_Mnemonic(ins)
        show_all(label, "INS", ins)
        show(label, "CATEGORY_StringShort", pin.INS_Category(ins))
        show(label, "EXTENSION_StringShort", pin.INS_Extension(ins))
        show(label, "INS_RegRContain", ins, pin.REG_EAX)
        show(label, "INS_FullRegWContain", ins, pin.REG_AL)
        for n in range(pin.INS_OperandCount(ins)):
            show_all(label, "OPERAND", ins, n)
        for n in range(pin.INS_MemoryOperandCount(ins)):
            show_all(label, "MEMORY_OPERAND", ins, n)
        for n in range(pin.INS_MaxNumRRegs(ins)):
            show(label, "INS_RegR", ins, n)
        for n in range(pin.INS_MaxNumWRegs(ins)):
            show(label, "INS_RegW", ins, n)
        pin.PIN_SetSyntaxATT()
        show(label, "INS_Disassemble", ins)
        pin.PIN_SetSyntaxIntel()
    pin.RTN_Close(rtn)


def image(img, _):
    show_all(pin.IMG_Name(img).rpartition("/")[2], "IMG", img)
    first = pin.IMG_SecHead(img)
    for sec in chain(first if pin.IMG_IsMainExecutable(img) else 0, pin.SEC_Next):
        show_all(pin.SEC_Name(sec), "SEC", sec)
        for rtn in chain(pin.SEC_RtnHead(sec), pin.RTN_Next):
            label = pin.RTN_Name(rtn)
            show_all(label, "RTN", rtn)
            show_all(label, "SYM", pin.RTN_Sym(rtn))
            if label == "specimens":
                instructions(rtn)


assert not pin.PIN_Init()
for reg in range(pin.REG_LAST):
    show_all(pin.REG_StringShort(reg), "REG", reg)
pin.IMG_AddInstrumentFunction(image)
pin.PIN_StartProgram()
