// For a Windows target this gives catchswitch, catchret and cleanupret.
struct Guard { ~Guard(); };
void work(int);

int attempt(int n) {
  Guard outer;
  try {
    Guard inner;
    work(n);
  } catch (int code) {
    try { work(code); } catch (long) { return 3; }
    return 1;
  } catch (char) {
    return 2;
  }
  return 0;
}
