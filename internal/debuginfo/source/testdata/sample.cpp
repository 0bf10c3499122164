// The tests refer to these lines by number.
namespace shapes {
struct Grid {
  const int *cells;
  __attribute__((always_inline)) int at(unsigned i) const { return cells[i]; }
};

__attribute__((noinline)) int corner(Grid g, unsigned i) { return g.at(i) + 1; }
} // namespace shapes

int unused(int n) { return n * n; }

extern "C" __attribute__((export_name("run"))) int run(const int *p, unsigned i) {
  return shapes::corner({p}, i) * 3;
}
