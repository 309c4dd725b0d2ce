/* Numbers as text, and messages. */
#pragma once

namespace pinball_detail
{

inline std::string padded(const std::string &text, size_t width, char padding)
{
    return std::string(text.size() < width ? width - text.size() : 0, padding) + text;
}

/* A leading zero does not mean octal. */
inline uint64_t leading_integer(const char *text, char **end = nullptr)
{
    const char *digits = text + strspn(text, " \t+-");
    return strtoull(text, end, digits[0] == '0' && (digits[1] | 0x20) == 'x' ? 16 : 10);
}

inline bool &addresses_have_prefix()
{
    static bool value = true;
    return value;
}

inline std::string &log_path()
{
    static auto &path = *new std::string("pintool.log");
    return path;
}

inline void log(const std::string &text)
{
    static FILE *const file = fopen(log_path().c_str(), "w");
    if (!file)
        refuse("LOG cannot write " + log_path() + "\nchoose another file with the knob -logfile");
    fwrite(text.data(), 1, text.size(), file);
    fflush(file);
}

[[noreturn]] inline void fail(const char *file, int line, std::string text)
{
    text.erase(text.find_last_not_of("\n :") + 1);
    refuse(std::string(file) + ":" + std::to_string(line) + ": " + text);
}

} // namespace pinball_detail

namespace LEVEL_BASE
{

inline std::string StringDec(UINT64 value, UINT32 digits, CHAR padding = ' ')
{
    return pinball_detail::padded(std::to_string(value), digits, padding);
}

inline std::string StringDecSigned(INT64 value, UINT32 digits, CHAR padding = ' ')
{
    return pinball_detail::padded(std::to_string(value), digits, padding);
}

inline std::string StringHex(UINT64 value, UINT32 digits, BOOL prefix = TRUE)
{
    char text[17];
    snprintf(text, sizeof text, "%lx", value);
    return (prefix ? "0x" : "") + pinball_detail::padded(text, digits, '0');
}

inline std::string StringFlt(FLT64 value, UINT32 precision, UINT32 width)
{
    std::ostringstream text;
    text << std::fixed << std::setprecision(int(precision)) << std::setw(int(width)) << value;
    return text.str();
}

inline std::string StringBool(BOOL value) { return value ? "T" : "F"; }
inline VOID SetAddress0x(BOOL is_wanted) { pinball_detail::addresses_have_prefix() = is_wanted; }

inline std::string StringFromAddrint(ADDRINT value)
{
    return StringHex(value, 16, pinball_detail::addresses_have_prefix());
}

inline std::string StringFromUint64(UINT64 value) { return StringFromAddrint(value); }
inline std::string ptrstr(const VOID *pointer) { return StringFromAddrint(ADDRINT(pointer)); }

/* These are not templates, so that a KNOB or an enumerator converts as it would under Pin. */
#define PINBALL_FORMATS(Type, Unsigned) \
    inline std::string decstr(Type value, UINT32 width = 0) \
    { \
        return pinball_detail::padded(std::to_string(value), width, ' '); \
    } \
    inline std::string hexstr(Type value, UINT32 width = 0) \
    { \
        return StringHex(static_cast<Unsigned>(value), width); \
    }
PINBALL_FORMATS(int, unsigned)
PINBALL_FORMATS(unsigned, unsigned)
PINBALL_FORMATS(long, UINT64)
PINBALL_FORMATS(unsigned long, UINT64)
PINBALL_FORMATS(long long, UINT64)
PINBALL_FORMATS(unsigned long long, UINT64)
#undef PINBALL_FORMATS

inline std::string hexstr(const VOID *pointer, UINT32 width = 0)
{
    return StringHex(ADDRINT(pointer), width);
}

inline std::string fltstr(FLT64 value, UINT32 precision = 0, UINT32 width = 0)
{
    return StringFlt(value, precision, width);
}

inline std::string ljstr(const std::string &text, UINT32 width, CHAR padding = ' ')
{
    return text + std::string(text.size() < width ? width - text.size() : 0, padding);
}

inline UINT64 Uint64FromString(const std::string &text)
{
    return pinball_detail::leading_integer(text.c_str());
}

inline INT64 Int64FromString(const std::string &text) { return INT64(Uint64FromString(text)); }
inline UINT32 Uint32FromString(const std::string &text) { return UINT32(Uint64FromString(text)); }
inline INT32 Int32FromString(const std::string &text) { return INT32(Uint64FromString(text)); }
inline ADDRINT AddrintFromString(const std::string &text) { return Uint64FromString(text); }
inline FLT64 FLT64FromString(const std::string &text) { return strtod(text.c_str(), nullptr); }
inline VOID *Addrint2VoidStar(ADDRINT address) { return reinterpret_cast<VOID *>(address); }
inline ADDRINT VoidStar2Addrint(const VOID *pointer) { return ADDRINT(pointer); }

inline UINT32 BitCount(ADDRINT value) { return UINT32(__builtin_popcountl(value)); }
template <class T> BOOL IsPowerOf2(T value) { return BitCount(ADDRINT(value)) <= 1; }

template <class T> T RoundDown(T value, size_t alignment)
{
    return T(ADDRINT(value) - (alignment ? ADDRINT(value) % alignment : 0));
}

template <class T> T RoundUp(T value, size_t alignment)
{
    return alignment ? T(RoundDown(ADDRINT(value) + alignment - 1, alignment)) : value;
}

inline BOOL CharIsSpace(CHAR c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

inline std::string StringHex32(UINT32 value, UINT32 digits, BOOL prefix = TRUE)
{
    return StringHex(value, digits, prefix);
}

inline std::string StringBignum(INT64 value, UINT32 digits, CHAR padding = ' ')
{
    std::string text = std::to_string(value);
    for (size_t at = text.size(); at > 3u + (value < 0);)
        text.insert(at -= 3, ",");
    return pinball_detail::padded(text, digits, padding);
}

inline UINT32 Tokenize(const std::string &line, std::string *words, UINT32 most)
{
    std::istringstream stream(line);
    UINT32 count = 0;
    while (count < most && stream >> words[count])
        count++;
    return count;
}

inline std::string ReadLine(std::istream &stream, UINT32 *number)
{
    for (std::string line; std::getline(stream, line);) {
        ++*number;
        size_t first = line.find_first_not_of(" \t\r");
        if (first != std::string::npos && line[first] != '#')
            return line;
    }
    return "";
}

inline std::string OPCODE_StringShort(UINT32 opcode) { return xed_iclass_enum_t2str(opcode); }

inline std::string CATEGORY_StringShort(UINT32 category)
{
    return xed_category_enum_t2str(category);
}

inline std::string EXTENSION_StringShort(UINT32 extension)
{
    return xed_extension_enum_t2str(extension);
}

[[noreturn]] inline VOID PIN_ERROR(std::string text)
{
    text.erase(text.find_last_not_of('\n') + 1);
    pinball_detail::refuse(text);
}

inline VOID PIN_WriteErrorMessage(const char *text, INT32, PIN_ERR_SEVERITY_TYPE severity, INT32,
                                  ...)
{
    if (severity == PIN_ERR_FATAL)
        PIN_ERROR(text);
    fprintf(stderr, "%s\n", text);
}

} // namespace LEVEL_BASE

#define LOG(text) pinball_detail::log(text)
/* This text can be a sum of literals, so it is given no brackets. */
#define ASSERT(condition, text) \
    ((condition) ? void() \
                 : pinball_detail::fail(__FILE__, __LINE__, \
                                        std::string("assertion failed: " #condition ": ") + text))
#define ASSERTX(condition) \
    ((condition) ? void() \
                 : pinball_detail::fail(__FILE__, __LINE__, "assertion failed: " #condition))
#define ASSERTQ(text) pinball_detail::fail(__FILE__, __LINE__, std::string() + text)
