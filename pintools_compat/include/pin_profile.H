/* Counters for sparse keys, such as the addresses of instructions. */
#pragma once

#include "pin.H"

template <class NUMBER, UINT32 count> class COUNTER_ARRAY
{
  public:
    NUMBER &operator[](UINT32 n) { return _counters[n]; }
    const NUMBER &operator[](UINT32 n) const { return _counters[n]; }

    /* A threshold is met by reaching any one of its counters. */
    BOOL operator<=(const COUNTER_ARRAY &other) const
    {
        for (UINT32 n = 0; n < count; n++)
            if (_counters[n] <= other[n])
                return TRUE;
        return FALSE;
    }

    std::string str() const
    {
        std::string text;
        for (const NUMBER &counter : _counters)
            text += (text.empty() ? "" : " ") +
                    pinball_detail::padded(pinball_detail::shown(counter), 12, ' ');
        return text;
    }

    friend std::ostream &operator<<(std::ostream &stream, const COUNTER_ARRAY &counters)
    {
        return stream << counters.str();
    }

  private:
    NUMBER _counters[count] = {};
};

/* Numbers the keys from 0, in the order in which they come. */
template <class KEY, class NUMBER> class COMPRESSOR
{
  public:
    NUMBER Map(KEY key) { return _numbers.emplace(key, NUMBER(_numbers.size())).first->second; }
    VOID SetKeyName(const std::string &name) { _key_name = name; }

  protected:
    std::map<KEY, NUMBER> _numbers;
    std::string _key_name;
};

template <class KEY, class NUMBER, class COUNTER>
class COMPRESSOR_COUNTER : public COMPRESSOR<KEY, NUMBER>
{
  public:
    explicit COMPRESSOR_COUNTER(UINT32 expected = 0) { _counters.reserve(expected); }

    NUMBER Map(KEY key)
    {
        NUMBER number = COMPRESSOR<KEY, NUMBER>::Map(key);
        _counters.resize(this->_numbers.size());
        return number;
    }

    COUNTER &operator[](NUMBER number) { return _counters[number]; }
    const COUNTER &operator[](NUMBER number) const { return _counters[number]; }
    COUNTER &at(NUMBER number) { return _counters.at(number); }
    VOID SetCounterName(const std::string &name) { _counter_name = name; }
    VOID SetThreshold(const COUNTER &threshold) { _threshold = threshold; }

    /* A line for each key that meets the threshold, in the order of the keys. */
    std::string StringLong() const
    {
        std::ostringstream rows;
        UINT64 count = 0;
        for (const auto &entry : this->_numbers) {
            if (_threshold <= _counters[entry.second]) {
                rows << hexstr(entry.first, 8) << ": " << _counters[entry.second] << '\n';
                count++;
            }
        }
        return "# " + decstr(count) + " of " + decstr(_counters.size()) +
               " meet the threshold\n# " + this->_key_name + ": " + _counter_name + "\n" +
               rows.str();
    }

  private:
    std::vector<COUNTER> _counters;
    COUNTER _threshold = COUNTER();
    std::string _counter_name;
};
