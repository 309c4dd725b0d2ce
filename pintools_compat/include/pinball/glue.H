/* What the generated calls are made of. */
#pragma once

namespace pinball_detail
{

using namespace LEVEL_BASE;

[[noreturn]] inline void refuse(const std::string &message) { pinball_refuse(message.c_str()); }

#define PINBALL_QUESTION(name) \
    ([] { \
        static const pinball_word number = pinball_question(#name); \
        return number; \
    }())

inline pinball_word ask(pinball_word question, pinball_word first, pinball_word second)
{
    return pinball_ask(question, first, second, nullptr, 0);
}

inline pinball_word ask(pinball_word question, pinball_word first, pinball_word second,
                        const std::string &text)
{
    return pinball_ask(question, first, second, text.data(), text.size());
}

inline const char *ask_text(pinball_word question, pinball_word first, pinball_word second,
                            const std::string &text = std::string())
{
    return pinball_ask_text(question, first, second, text.data(), text.size());
}

/* Tools keep the c_str() of names for the whole run. */
inline const std::string &lasting(const char *text)
{
    static auto &known = *new std::map<const char *, std::string>;
    std::string &copy = known[text];
    if (copy.empty())
        copy = text;
    return copy;
}

inline PIN_CALLBACK add_callback(pinball_word kind, pinball_word function, pinball_word value)
{
    pinball_add_callback(kind, function, value);
    return PIN_CALLBACK(function);
}

/* Takes the arguments before IARG_END. In a buffer's record, each value has an offset too. */
inline void collect(const char *call, va_list list, bool has_offsets, std::vector<pinball_word> &to)
{
    for (unsigned kind; (kind = va_arg(list, unsigned)) != IARG_END;) {
        const char *further = further_arguments(kind);
        if (!further)
            refuse(std::string(call) + " was given " + std::to_string(kind) +
                   " in the place of an IARG kind\n"
                   "check the values that follow each kind, and end the list with IARG_END");
        size_t start = to.size();
        to.push_back(kind);
        for (; *further; further++)
            to.push_back(*further == 'w' ? va_arg(list, pinball_word) : va_arg(list, unsigned));
        if (kind == IARG_IARGLIST) {
            if (has_offsets)
                refuse(std::string(call) + " cannot take IARG_IARGLIST\n"
                                           "give it the values and their offsets themselves");
            IARGLIST others = IARGLIST(to.back());
            to.resize(start);
            to.insert(to.end(), others->begin(), others->end());
        } else if (kind > IARG_END) {
            to.resize(start);
            if (kind == IARG_PARTIAL_CONTEXT)
                to.push_back(IARG_CONST_CONTEXT);
        } else if (has_offsets && !has_no_value(kind)) {
            to.push_back(va_arg(list, unsigned));
        }
    }
}

inline void insert(const char *call, pinball_word level, pinball_word manner, pinball_word handle,
                   IPOINT point, pinball_word function, va_list list)
{
    std::vector<pinball_word> words;
    collect(call, list, manner & PINBALL_FILL, words);
    words.push_back(IARG_END);
    auto version = [=](pinball_word n) {
        return level == PINBALL_AT_RTN ? ask(PINBALL_QUESTION(ifunc_version), handle, n) : 0;
    };
    if (!version(0))
        return pinball_insert(level, handle, point, manner, function, words.data(), words.size());
    /* Which version of an ifunc the program will choose is not known yet, so all get the call. */
    pinball_RTN_Close(handle);
    for (pinball_word n = 0, each; (each = version(n)); n++) {
        pinball_RTN_Open(each);
        pinball_insert(level, each, point, manner, function, words.data(), words.size());
        pinball_RTN_Close(each);
    }
    pinball_RTN_Open(handle);
}

#define PINBALL_INSERT(level, manner, handle, point, function) \
    va_list list; \
    va_start(list, function); \
    pinball_detail::insert(__func__, level, manner, handle.index, point, pinball_word(function), \
                           list); \
    va_end(list)

/* It stands for a call or a constant of any type, so that a refusal causes no further errors. */
struct refused {
    explicit refused(const char *message) { pinball_refuse(message); }
    template <class... Arguments> refused operator()(Arguments &&...) const { return *this; }
    template <class T> operator T() const { return T(); }
    bool operator!() const { return false; }
};

#ifdef PINBALL_REFUSE_WHEN_CALLED
#define PINBALL_REFUSE(message) pinball_detail::refused(message)
#else
#define PINBALL_PRAGMA(words) _Pragma(#words)
#define PINBALL_REFUSE(message) PINBALL_PRAGMA(GCC error message) pinball_detail::refused(message)
#endif

} // namespace pinball_detail
