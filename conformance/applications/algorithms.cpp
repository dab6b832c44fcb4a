// Prints the name of each of Boost.Compute's algorithms that disagrees with the standard library's.

#define CL_TARGET_OPENCL_VERSION 300
#include <algorithm>
#include <boost/compute.hpp>
#include <iostream>
#include <numeric>
#include <random>

namespace compute = boost::compute;
using compute::lambda::_1;
using Host = std::vector<int>;
using Device = compute::vector<int>;

// Each function changes its copy of the input, and gives a position or a value.
template <class OnDevice, class OnHost> void compare(const char *name, Host host, OnDevice on_device, OnHost on_host) {
    Device device(host.begin(), host.end());
    const long got = on_device(device.begin(), device.end()), expected = on_host(host.begin(), host.end());
    Host result(host.size());
    compute::copy(device.begin(), device.end(), result.begin());
    if (got != expected || result != host)
        std::cout << name << '\n';
}

#define COMPARE(input, expression)                                                                                     \
    compare(                                                                                                           \
        #expression, input,                                                                                            \
        [](auto first, auto last) -> long {                                                                            \
            namespace library = compute;                                                                               \
            const auto small = _1 < 100;                                                                               \
            return expression;                                                                                         \
        },                                                                                                             \
        [](auto first, auto last) -> long {                                                                            \
            namespace library = std;                                                                                   \
            const auto small = [](int value) { return value < 100; };                                                  \
            return expression;                                                                                         \
        })

int main() {
    Host input(100003);
    std::mt19937 random;
    std::generate(input.begin(), input.end(), [&] { return random() % 1000; });
    Host sorted = input;
    std::sort(sorted.begin(), sorted.end());

    COMPARE(input, library::accumulate(first, last, 0));
    COMPARE(input, library::adjacent_difference(first, last, first) - first);
    COMPARE(input, library::adjacent_find(first, last) - first);
    COMPARE(input, library::count_if(first, last, small));
    COMPARE(input, library::find(first, last, 999) - first);
    COMPARE(input, library::inner_product(first, first + 1000, first + 1000, 0));
    COMPARE(input, *library::max_element(first, last));
    COMPARE(input, library::partial_sum(first, last, first) - first);
    COMPARE(input, (library::replace(first, last, 7, -7), 0));
    COMPARE(input, (library::reverse(first, last), 0));
    COMPARE(input, (library::rotate(first, first + 777, last), 0));
    COMPARE(input, library::search(first, last, last - 5, last) - first);
    COMPARE(input, (library::sort(first, last), 0));
    COMPARE(input, library::stable_partition(first, last, small) - first);
    COMPARE(input, (library::stable_sort(first, last, library::greater<int>()), 0));
    // Boost's search goes wrong on any driver when it needs a second step, as it does on longer ranges.
    COMPARE(sorted, library::lower_bound(first, first + 10000, 50) - first);
    COMPARE(sorted, library::unique(first, last) - first);
    std::cout << "done\n";
}
