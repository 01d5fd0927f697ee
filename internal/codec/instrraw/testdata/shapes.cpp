// A small program with virtual calls.
struct Shape {
  virtual int sides() { return 0; }
};
struct Triangle : Shape {
  int sides() override { return 3; }
};
struct Square : Shape {
  int sides() override { return 4; }
};

__attribute__((noinline)) int ask(Shape *s) { return s->sides(); }

int main() {
  Triangle t;
  Square s;
  int sum = 0;
  for (int i = 0; i < 10; i++)
    sum += ask(i < 7 ? (Shape *)&t : &s);
  return sum == 0;
}
