// Prints what each call says about each part of the program. The test lists them in queries.h.
#include "pin.H"

template <class T> static T Shown(const T &value) { return value; }
static bool Shown(INS ins) { return INS_Valid(ins); }
template <int kind> static UINT64 Shown(INDEX<kind> handle) { return handle.q(); }

#define SHOW(call, ...) cout << label << '\t' << #call << '\t' << Shown(call(__VA_ARGS__)) << '\n';
#include "queries.h"

static VOID Instructions(RTN rtn)
{
    RTN_Open(rtn);
    for (INS ins = RTN_InsHead(rtn); INS_Valid(ins); ins = INS_Next(ins)) {
        string label = INS_Mnemonic(ins);
        OF_INS(ins)
        SHOW(CATEGORY_StringShort, INS_Category(ins))
        SHOW(EXTENSION_StringShort, INS_Extension(ins))
        SHOW(INS_RegRContain, ins, REG_EAX)
        SHOW(INS_FullRegWContain, ins, REG_AL)
        for (UINT32 n = 0; n < INS_OperandCount(ins); n++) {
            OF_OPERAND(ins, n)
        }
        for (UINT32 n = 0; n < INS_MemoryOperandCount(ins); n++) {
            OF_MEMORY_OPERAND(ins, n)
        }
        for (UINT32 n = 0; n < INS_MaxNumRRegs(ins); n++)
            SHOW(INS_RegR, ins, n)
        for (UINT32 n = 0; n < INS_MaxNumWRegs(ins); n++)
            SHOW(INS_RegW, ins, n)
        PIN_SetSyntaxATT();
        SHOW(INS_Disassemble, ins)
        PIN_SetSyntaxIntel();
    }
    RTN_Close(rtn);
}

static VOID Image(IMG img, VOID *)
{
    string label = IMG_Name(img).substr(IMG_Name(img).rfind('/') + 1);
    OF_IMG(img)
    for (SEC sec = IMG_SecHead(img); IMG_IsMainExecutable(img) && SEC_Valid(sec); sec = SEC_Next(sec)) {
        label = SEC_Name(sec);
        OF_SEC(sec)
        for (RTN rtn = SEC_RtnHead(sec); RTN_Valid(rtn); rtn = RTN_Next(rtn)) {
            label = RTN_Name(rtn);
            OF_RTN(rtn)
            OF_SYM(RTN_Sym(rtn))
            if (label == "specimens")
                Instructions(rtn);
        }
    }
}

int main(int argc, char **argv)
{
    if (PIN_Init(argc, argv))
        return 1;
    for (REG reg = REG_INVALID(); reg < REG_LAST; reg++) {
        string label = REG_StringShort(reg);
        OF_REG(reg)
    }
    IMG_AddInstrumentFunction(Image, nullptr);
    PIN_StartProgram();
}
