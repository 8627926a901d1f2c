// Built with -O2 -g, nearly all of this program's time is in library code inlined into main.
#include <cstdio>
#include <random>

int main() {
    std::uniform_real_distribution<double> uniform(-1E5, 1E5);
    std::default_random_engine engine;
    double sum = 0;
    for (int i = 0; i < 100000000; ++i)
        sum += uniform(engine);
    std::printf("%f\n", sum);
}
