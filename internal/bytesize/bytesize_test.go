package bytesize

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"0": 0, "40000": 40000, "7B": 7, "2k": 2000, "2 kB": 2000, "2Ki": 2048, "1.5MiB": 3 << 19, "1.5mb": 1_500_000, ".5GiB": 1 << 29,
		"4.1MB": 4_100_000, "2.": 2, "0.999999999999999999999EiB": 1<<60 - 1,
		"1,500kB": 1_500_000, "1,000.5kB": 1_000_500, "3TB": 3e12, "1PiB": 1 << 50, "18EB": 18e18, "18446744073709551615": 1<<64 - 1,
	} {
		var got Size
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q gives %d and %v, want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MB", ".", "-1", "1,5MB", "1,5000", "1.2.3", "1x", "1xi", "1ib", "1kk", "1e3", "16EiB", "18.5EB", "18446744073709551616", "1 000"} {
		var got Size
		if err := got.Set(text); err == nil {
			t.Errorf("%q gives %d", text, got)
		}
	}
}
