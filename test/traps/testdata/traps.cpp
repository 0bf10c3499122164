// Traps in the way that its argument names.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

// The compiler must not know these.
static volatile int zero, minus_one = -1, least = std::numeric_limits<int>::min(), far = 0x7ffffff0, sink;
static volatile double not_a_number = std::numeric_limits<double>::quiet_NaN(), huge = 1e30;

static void copy_table(int to) {
	__asm__ volatile(".tabletype __indirect_function_table, funcref\n"
	                 "local.get %0\ni32.const 0\ni32.const 1\n"
	                 "table.copy __indirect_function_table, __indirect_function_table" : : "r"(to));
}

namespace shapes {

struct Shape {
	virtual int sides() const { return 3; }
};

// Returns a call through a table of virtual functions that holds the given entry.
[[gnu::noinline]] int forged(int entry) {
	int functions[] = {entry};
	int *object = functions;
	const Shape *volatile shape = reinterpret_cast<const Shape *>(&object);
	return shape->sides() + 1;
}

template <class T> [[gnu::noinline]] T divide(T a, T b) { return a / b; }

[[gnu::noinline]] int recurse(int n) { return n == -1 ? 0 : (sink = recurse(n + 1)); }

double half(double x) { return x / 2; }

} // namespace shapes

int main(int, char **argv) {
	using namespace shapes;
	const std::map<std::string, std::function<void()>> ways = {
		{"unreachable", [] { sink = std::vector<int>(1).at(far); }},
		{"load", [] { sink = std::max(*reinterpret_cast<int *>(far), 1); }},
		{"store", [] { *reinterpret_cast<volatile short *>(far) = 1; }},
		{"fill", [] { std::fill_n(reinterpret_cast<char *>(1024), far, 1); }},
		{"copy", [=] { std::copy_n(argv[0], 100 + zero, reinterpret_cast<char *>(far)); }},
		{"table", [] { copy_table(far); }},
		{"undefined", [] { sink = forged(far); }},
		{"null", [] { sink = forged(zero); }},
		{"signature", [] { sink = forged(reinterpret_cast<int>(half)); }},
		{"divide", [] { sink = divide<long long>(1, zero); }},
		{"remainder", [] { sink = least % zero; }},
		{"overflow", [] { sink = divide<long long>((long long)least << 32, minus_one); }},
		{"nan", [] { sink = __builtin_wasm_trunc_u_i64_f64(not_a_number); }},
		{"huge", [] { sink = __builtin_wasm_trunc_u_i32_f32(float(huge)); }},
		{"recurse", [] { sink = recurse(0); }},
		{"exit", [] { std::exit(3); }},
	};
	ways.at(argv[1])();
}
