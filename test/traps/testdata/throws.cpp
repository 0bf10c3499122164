#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <vector>

namespace app {
struct Plain { int code; };
struct BadKey : std::out_of_range { using out_of_range::out_of_range; };
template <class T> struct Wrapped : std::exception { T value; };
}

int main(int, char **argv) {
  switch (std::atoi(argv[1])) {
  case 0: throw std::runtime_error("bad \"config\"\n");
  case 1: throw app::Plain{7};
  case 2: throw app::BadKey("no such key");
  case 3: throw app::Wrapped<std::vector<int>>();
  case 4: throw 5;
  case 5: throw "text";
  default:
    std::exception_ptr kept;
    try {
      throw std::invalid_argument("again");
    } catch (...) {
      kept = std::current_exception();
    }
    std::rethrow_exception(kept);
  }
}
