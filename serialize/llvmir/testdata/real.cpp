// Exceptions, virtual calls and templates.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

template <int Sides> struct Regular : Shape {
  double area() const override {
    if (Sides < 3) throw std::domain_error("too few sides");
    return Sides * 0.43;
  }
};

int main() {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (int i = 0; i < 500; i++) {
    if (i % 50 == 0) shapes.push_back(std::make_unique<Regular<2>>());
    else shapes.push_back(std::make_unique<Regular<5>>());
  }
  std::map<int, double> areas;
  std::function<int(int)> bucket = [](int i) { return i % 7; };
  int failures = 0, seen = 0;
  for (auto &shape : shapes) {
    try {
      areas[bucket(seen++)] += shape->area();
    } catch (const std::domain_error &) {
      failures++;
    } catch (...) {
      throw;
    }
  }
  std::printf("%d %f\n", failures, areas[0]);
}
