// Boost.Compute's job: random numbers are made, scaled, sorted, thinned out and summed up, all on the device.
#include <boost/compute.hpp>

namespace compute = boost::compute;

int main() {
    compute::command_queue &queue = compute::system::default_queue();
    compute::vector<cl_uint> numbers(1 << 24), distinct(numbers.size());
    compute::threefry_engine<> random(queue);
    for (int round = 0; round < 600; round++) {
        random.generate(numbers.begin(), numbers.end(), queue);
        compute::transform(numbers.begin(), numbers.end(), numbers.begin(), compute::_1 % 1000, queue);
        compute::sort(numbers.begin(), numbers.end(), queue);
        auto end = compute::unique_copy(numbers.begin(), numbers.end(), distinct.begin(), queue);
        if (compute::accumulate(distinct.begin(), end, cl_uint(0), queue) != 999 * 1000 / 2) return 1;
    }
}
