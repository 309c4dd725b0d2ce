/* A model of one cache, with the interface that Pin's cache tools are written for. */
#pragma once

#include "pin.H"

typedef UINT64 CACHE_STATS;
typedef ADDRINT CACHE_TAG;

inline BOOL IsPower2(UINT32 n) { return IsPowerOf2(n); }
inline INT32 FloorLog2(UINT32 n) { return n ? 31 - __builtin_clz(n) : -1; }
inline INT32 CeilLog2(UINT32 n) { return FloorLog2(n) + (BitCount(n) > 1); }

namespace CACHE_ALLOC
{
enum STORE_ALLOCATION { STORE_ALLOCATE, STORE_NO_ALLOCATE };
}

namespace CACHE_SET
{

/* The tags are kept from the newest to the next that will go. */
template <UINT32 most_ways, BOOL hit_renews> class QUEUE
{
  public:
    VOID SetAssociativity(UINT32 ways)
    {
        ASSERT(ways <= most_ways, "the cache was built for at most " + decstr(most_ways) + " ways");
        _ways = ways;
    }

    UINT32 GetAssociativity() const { return _ways; }
    VOID Flush() { _tags.clear(); }

    BOOL Find(CACHE_TAG tag)
    {
        auto found = std::find(_tags.begin(), _tags.end(), tag);
        if (hit_renews && found != _tags.end())
            std::rotate(_tags.begin(), found, found + 1);
        return found != _tags.end();
    }

    VOID Replace(CACHE_TAG tag)
    {
        if (_tags.size() == _ways)
            _tags.pop_back();
        _tags.insert(_tags.begin(), tag);
    }

  private:
    std::vector<CACHE_TAG> _tags;
    UINT32 _ways = most_ways;
};

typedef QUEUE<1, FALSE> DIRECT_MAPPED;
template <UINT32 most_ways = 4> using ROUND_ROBIN = QUEUE<most_ways, FALSE>;
template <UINT32 most_ways = 4> using LRU = QUEUE<most_ways, TRUE>;

} // namespace CACHE_SET

class CACHE_BASE
{
  public:
    enum ACCESS_TYPE { ACCESS_TYPE_LOAD, ACCESS_TYPE_STORE, ACCESS_TYPE_NUM };
    enum CACHE_TYPE { CACHE_TYPE_ICACHE, CACHE_TYPE_DCACHE, CACHE_TYPE_NUM };

    CACHE_BASE(const std::string &name, UINT32 size, UINT32 line_size, UINT32 ways)
        : _name(name), _size(size), _line_size(line_size), _ways(ways)
    {
        ASSERT(BitCount(line_size) == 1 && ways && BitCount(NumSets()) == 1,
               name + " needs a line size and a number of sets that are powers of two");
    }

    UINT32 CacheSize() const { return _size; }
    UINT32 LineSize() const { return _line_size; }
    UINT32 Associativity() const { return _ways; }
    UINT32 NumSets() const { return _size / _line_size / _ways; }

    CACHE_STATS Hits(ACCESS_TYPE type) const { return _counts[type][true]; }
    CACHE_STATS Misses(ACCESS_TYPE type) const { return _counts[type][false]; }
    CACHE_STATS Accesses(ACCESS_TYPE type) const { return Hits(type) + Misses(type); }
    CACHE_STATS Hits() const { return Hits(ACCESS_TYPE_LOAD) + Hits(ACCESS_TYPE_STORE); }
    CACHE_STATS Misses() const { return Misses(ACCESS_TYPE_LOAD) + Misses(ACCESS_TYPE_STORE); }
    CACHE_STATS Accesses() const { return Hits() + Misses(); }
    VOID ResetStats() { memset(_counts, 0, sizeof _counts); }

    std::string StatsLong(const std::string &prefix = "", CACHE_TYPE type = CACHE_TYPE_DCACHE) const
    {
        std::string text = prefix + _name + ":\n";
        if (type == CACHE_TYPE_DCACHE)
            text += Rows(prefix, "Load", Hits(ACCESS_TYPE_LOAD), Misses(ACCESS_TYPE_LOAD)) +
                    Rows(prefix, "Store", Hits(ACCESS_TYPE_STORE), Misses(ACCESS_TYPE_STORE));
        return text + Rows(prefix, "Total", Hits(), Misses());
    }

    std::ostream &StatsLong(std::ostream &stream) const { return stream << StatsLong(); }

    friend std::ostream &operator<<(std::ostream &stream, const CACHE_BASE &cache)
    {
        return stream << cache.StatsLong();
    }

  protected:
    BOOL Count(ACCESS_TYPE type, BOOL is_hit)
    {
        _counts[type][is_hit]++;
        return is_hit;
    }

  private:
    static std::string Rows(const std::string &prefix, const std::string &kind, CACHE_STATS hits,
                            CACHE_STATS misses)
    {
        CACHE_STATS all = hits + misses;
        auto row = [&](const char *what, CACHE_STATS count) {
            std::string share = all ? fltstr(100.0 * FLT64(count) / FLT64(all), 2, 8) + "%" : "";
            return prefix + ljstr(kind + what, 19) + decstr(count, 12) + share + "\n";
        };
        return row("-Hits:", hits) + row("-Misses:", misses) + row("-Accesses:", all) + prefix +
               "\n";
    }

    std::string _name;
    UINT32 _size, _line_size, _ways;
    CACHE_STATS _counts[ACCESS_TYPE_NUM][2] = {};
};

template <class SET, UINT32 most_sets, UINT32 allocation> class CACHE : public CACHE_BASE
{
  public:
    CACHE(const std::string &name, UINT32 size, UINT32 line_size, UINT32 ways)
        : CACHE_BASE(name, size, line_size, ways), _sets(NumSets()),
          _shift(UINT32(FloorLog2(line_size)))
    {
        for (SET &each : _sets)
            each.SetAssociativity(ways);
    }

    /* It counts as one access, which hits if all of its lines do. */
    BOOL Access(ADDRINT address, UINT32 size, ACCESS_TYPE type)
    {
        BOOL is_hit = TRUE;
        ADDRINT last = (address + (size ? size - 1 : 0)) >> _shift;
        for (ADDRINT line = address >> _shift; line <= last; line++)
            is_hit &= Touch(line, type);
        return Count(type, is_hit);
    }

    BOOL AccessSingleLine(ADDRINT address, ACCESS_TYPE type)
    {
        return Count(type, Touch(address >> _shift, type));
    }

    VOID Flush()
    {
        for (SET &each : _sets)
            each.Flush();
    }

  private:
    BOOL Touch(CACHE_TAG line, ACCESS_TYPE type)
    {
        SET &chosen = _sets[line & (_sets.size() - 1)];
        if (chosen.Find(line))
            return TRUE;
        if (type == ACCESS_TYPE_LOAD || allocation == CACHE_ALLOC::STORE_ALLOCATE)
            chosen.Replace(line);
        return FALSE;
    }

    std::vector<SET> _sets;
    UINT32 _shift;
};

#define CACHE_DIRECT_MAPPED(sets, allocation) ::CACHE<CACHE_SET::DIRECT_MAPPED, sets, allocation>
#define CACHE_ROUND_ROBIN(sets, ways, allocation) \
    ::CACHE<CACHE_SET::ROUND_ROBIN<ways>, sets, allocation>
#define CACHE_LRU(sets, ways, allocation) ::CACHE<CACHE_SET::LRU<ways>, sets, allocation>
