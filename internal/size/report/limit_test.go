package report

import "testing"

func TestALimitAllowsExactlyItsSize(t *testing.T) {
	const base = 50_000
	for text, most := range map[string]int{"2MB": 2_000_000, "1.5 KiB": 1536, "40000": 40000, "1,264,944": 1_264_944, "0": 0, "1%": 500, "0.5%": 250, "0%": 0} {
		l, err := ParseGrowth(text)
		if err != nil || !l.allows(most, base) || l.allows(most+1, base) {
			t.Errorf("%s does not allow exactly %d bytes: %+v, %v", text, most, l, err)
		}
	}
	for _, text := range []string{"", "MB", "-1", "2 parsecs", "%", "-1%", "NaN%", "1,5MB", "1,25 MB", "1,5%"} {
		if _, err := ParseGrowth(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
