package sys

// maxExtent is the most that mmap chooses from, even where addresses can have 52 bits. A kernel is built for
// one size, which on many boards is 39 bits.
const maxExtent = 1 << 48

func systemHasGuards() error { return nil }
