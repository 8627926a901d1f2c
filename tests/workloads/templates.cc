// Keeps the C++ compiler, a large program with a flat profile, busy for seconds: g++ -O2 -c
// templates.cc
#include <iostream>
#include <map>
#include <regex>

int main() {
    std::map<std::string, std::vector<bool>> matches;
    matches["aab"].push_back(std::regex_match("aab", std::regex("a+b")));
    std::cout << matches.size() << '\n';
}
