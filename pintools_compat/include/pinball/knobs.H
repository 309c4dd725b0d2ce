/* The options of a tool. */
#pragma once

namespace pinball_detail
{

inline bool parse(const std::string &text, std::string &value)
{
    value = text;
    return true;
}

inline bool parse(const std::string &text, bool &value)
{
    value = text == "1" || text == "true" || text == "TRUE" || text == "True";
    return value || text == "0" || text == "false" || text == "FALSE" || text == "False";
}

template <class T> bool parse(const std::string &text, T &value, std::true_type /* is_integral */)
{
    char *end;
    errno = 0;
    uint64_t number = leading_integer(text.c_str(), &end);
    value = T(number);
    /* -1 for the highest value is common, and so is a mask in a signed knob. */
    uint64_t high = uint64_t(int64_t(number) >> (8 * sizeof(T) - 1));
    return !errno && end != text.c_str() && !*end && (high <= 1 || !~high);
}

template <class T> bool parse(const std::string &text, T &value, std::false_type)
{
    std::istringstream stream(text);
    return stream >> value && (stream >> std::ws).eof();
}

template <class T> bool parse(const std::string &text, T &value)
{
    return parse(text, value, std::is_integral<T>());
}

template <class T> auto add(T &sum, const T &more, int) -> decltype(void(sum + more))
{
    sum = T(sum + more);
}

template <class T> void add(T &sum, const T &more, long) { sum = more; }

template <class T> std::string shown(const T &value)
{
    std::ostringstream text;
    text << value;
    return text.str();
}

} // namespace pinball_detail

namespace LEVEL_BASE
{

/* A knob of this type is written LOW:HIGH. */
struct ADDRESS_RANGE {
    ADDRINT _low, _high;

    ADDRESS_RANGE(ADDRINT low = 0, ADDRINT high = 0) : _low(low), _high(high) {}
    ADDRINT Size() const { return _high - _low; }
    BOOL Valid() const { return Size() != 0; }
    std::string String() const { return hexstr(_low) + ":" + hexstr(_high); }

    friend std::ostream &operator<<(std::ostream &stream, const ADDRESS_RANGE &range)
    {
        return stream << range.String();
    }

    friend std::istream &operator>>(std::istream &stream, ADDRESS_RANGE &range)
    {
        std::string low, high;
        if (!(std::getline(stream, low, ':') >> high && pinball_detail::parse(low, range._low) &&
              pinball_detail::parse(high, range._high)))
            stream.setstate(std::ios::failbit);
        return stream;
    }
};

class KNOB_BASE
{
  public:
    KNOB_BASE(KNOB_MODE mode, const std::string &family, const std::string &name,
              const std::string &initial, const std::string &purpose, bool is_flag)
        : _mode(mode), _family(family), _name(name), _default(initial), _purpose(purpose),
          _is_flag(is_flag)
    {
        All().push_back(this);
    }
    KNOB_BASE(const KNOB_BASE &) = default;
    virtual ~KNOB_BASE() { All().remove(this); }

    const std::string &Name() const { return _name; }
    const std::string &Family() const { return _family; }
    KNOB_MODE Mode() const { return _mode; }
    std::string Cmd() const { return "-" + _name; }
    BOOL SetByUser() const { return _is_given; }
    BOOL Enabled() const { return _is_enabled; }
    virtual UINT32 NumberOfValues() const { return 0; }

    VOID AddValue(const std::string &text)
    {
        std::string fault = Take(text);
        if (!fault.empty())
            pinball_detail::refuse(fault);
    }

    static KNOB_BASE *FindKnob(const std::string &name)
    {
        for (KNOB_BASE *knob : All())
            if (knob->_name == name && knob->_mode != KNOB_MODE_COMMENT && knob->_is_enabled)
                return knob;
        return nullptr;
    }

    static KNOB_BASE *FindEnabledKnob(const std::string &name) { return FindKnob(name); }
    static UINT32 NumberOfKnobs() { return UINT32(All().size()); }
    static VOID DisableKnob(const std::string &name) { Enable(&KNOB_BASE::_name, name, false); }
    static VOID EnableKnob(const std::string &name) { Enable(&KNOB_BASE::_name, name, true); }
    static VOID DisableKnobFamily(const std::string &name)
    {
        Enable(&KNOB_BASE::_family, name, false);
    }
    static VOID EnableKnobFamily(const std::string &name)
    {
        Enable(&KNOB_BASE::_family, name, true);
    }

    static std::string StringKnobSummary()
    {
        std::string text;
        for (const KNOB_BASE *knob : All()) {
            if (!knob->_is_enabled)
                continue;
            if (knob->_mode == KNOB_MODE_COMMENT)
                text += "\n" + knob->_purpose + "\n\n";
            else
                text +=
                    knob->Cmd() + "  [default " + knob->_default + "]\n\t" + knob->_purpose + "\n";
        }
        return text;
    }

    static std::string StringLongAll() { return StringKnobSummary(); }

    /* Reads the words between `pin -t TOOL` and `--`. True if the tool should show its usage. */
    static BOOL ReadCommandLine(int argc, const char *const *argv)
    {
        for (KNOB_BASE *knob : All())
            if (knob->_mode != KNOB_MODE_COMMENT && knob->_is_enabled &&
                FindKnob(knob->_name) != knob)
                pinball_detail::refuse("the tool has two knobs " + knob->Cmd() +
                                       "\nrename one of them");
        std::vector<std::string> words;
        for (int at = 3; at < argc && strcmp(argv[at], "--") != 0; at++)
            words.push_back(argv[at]);
        for (size_t at = 0; at < words.size();) {
            std::string word = words[at++], fault;
            const std::string *next = at < words.size() ? &words[at] : nullptr;
            KNOB_BASE *knob = word[0] == '-' ? FindKnob(word.substr(1)) : nullptr;
            bool truth;
            if (!knob && (word == "-h" || word == "-help" || word == "--help"))
                return true;
            if (knob && knob->_is_flag)
                fault = knob->Take(next && pinball_detail::parse(*next, truth) ? words[at++] : "1");
            else if (!knob && word != "-logfile")
                fault = "the tool has no knob " + word;
            else if (!next)
                fault = "the knob " + word + " needs a value";
            else if (knob)
                fault = knob->Take(words[at++]);
            else
                pinball_detail::log_path() = words[at++];
            if (!fault.empty()) {
                fprintf(stderr, "pinball: %s\n", fault.c_str());
                return true;
            }
        }
        return false;
    }

  protected:
    /* Returns what is wrong with the value, if anything. */
    virtual std::string Take(const std::string &) { return Cmd() + " takes no value"; }

    KNOB_MODE _mode;
    std::string _family, _name, _default, _purpose;
    bool _is_flag, _is_given = false, _is_enabled = true;

  private:
    static std::list<KNOB_BASE *> &All()
    {
        static auto &all = *new std::list<KNOB_BASE *>;
        return all;
    }

    static VOID Enable(std::string KNOB_BASE::*field, const std::string &wanted, bool is_enabled)
    {
        for (KNOB_BASE *knob : All())
            if (knob->*field == wanted)
                knob->_is_enabled = is_enabled;
    }
};

class KNOB_COMMENT : public KNOB_BASE
{
  public:
    KNOB_COMMENT(const std::string &family, const std::string &purpose)
        : KNOB_BASE(KNOB_MODE_COMMENT, family, "", "", purpose, false)
    {
    }
};

template <class T> class KNOB : public KNOB_BASE
{
  public:
    KNOB(KNOB_MODE mode, const std::string &family, const std::string &name,
         const std::string &initial, const std::string &purpose, const std::string &prefix = "")
        : KNOB_BASE(mode, family, prefix + name, initial, purpose, std::is_same<T, bool>::value)
    {
        /* Pin reads a default as far as it makes sense, and tools have ones such as "". */
        pinball_detail::parse(initial, _first.value);
        _first.text = initial;
    }

    const T &Value() const { return _first.value; }
    const T &Value(UINT32 n) const { return At(n).value; }
    operator T() const { return Value(); }
    const std::string &ValueString() const { return _first.text; }
    const std::string &ValueString(UINT32 n) const { return At(n).text; }

    UINT32 NumberOfValues() const override
    {
        return _mode == KNOB_MODE_APPEND && !_is_given ? 0 : UINT32(1 + _further.size());
    }

  private:
    struct Given {
        T value = T();
        std::string text;
    };

    const Given &At(UINT32 n) const
    {
        if (n > _further.size())
            pinball_detail::refuse("the knob " + Cmd() + " has no value number " + decstr(n) +
                                   "\nstay below NumberOfValues()");
        return n ? _further[n - 1] : _first;
    }

    std::string Take(const std::string &text) override
    {
        Given given;
        given.text = text;
        if (!pinball_detail::parse(text, given.value))
            return "the knob " + Cmd() + " cannot be " + text;
        if (_mode == KNOB_MODE_WRITEONCE && _is_given &&
            pinball_detail::shown(given.value) != pinball_detail::shown(Value()))
            return "the knob " + Cmd() + " is given as both " + _first.text + " and " + text;
        if (_mode == KNOB_MODE_ACCUMULATE) {
            pinball_detail::add(_first.value, given.value, 0);
            _first.text = pinball_detail::shown(Value());
        } else if (_mode == KNOB_MODE_APPEND && _is_given) {
            _further.push_back(given);
        } else {
            _first = given;
        }
        _is_given = true;
        return "";
    }

    Given _first;
    std::vector<Given> _further;
};

} // namespace LEVEL_BASE
