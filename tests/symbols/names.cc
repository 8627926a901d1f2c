// C++ functions of the kinds that are hard to name. Most are both inlined and called.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

volatile int sink;

namespace shapes {

template <typename Number> struct Box {
    Number side;

    __attribute__((noinline)) bool operator<(const Box &other) const {
        return side + sink < other.side;
    }

    template <typename Other> __attribute__((noinline)) Other scaled(Other factor) const {
        return factor * side + sink;
    }
};

static inline __attribute__((always_inline)) int local_both_ways(int value) {
    return value * 11 + sink;
}

} // namespace shapes

namespace {

struct Hidden {
    __attribute__((always_inline)) int only_inlined(int value) const {
        sink = value * 13;
        return sink;
    }
};

} // namespace

int (*volatile pointer)(int) = shapes::local_both_ways;

int main(int count, char **) {
    const shapes::Box<int> box{count};
    std::map<std::string, std::vector<int>> groups;
    for (int i = 0; i < 100 * count; i++)
        groups[std::to_string(i % 7)].push_back(i * 7919 % 101);
    for (auto &group : groups)
        std::sort(group.second.begin(), group.second.end(),
                  [](int a, int b) { return a + sink > b; });
    sink = shapes::local_both_ways(count) + pointer(count) + Hidden().only_inlined(count);
    std::printf("%d %ld\n", box < shapes::Box<int>{sink}, box.scaled<long>(count));
}
