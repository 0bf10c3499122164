package launch

import "testing"

func TestMountsOfWindowsPaths(t *testing.T) {
	for spec, want := range map[string][2]string{
		`C:\data::/data`: {`C:\data`, "/data"}, `C:\::/`: {`C:\`, "/"}, `C:::/`: {"C:", "/"}, `d::/`: {"d", "/"},
		`\\server\share::/s`: {`\\server\share`, "/s"}, `C:\data`: {`C:\data`, "C:/data"}, `.\in\put`: {`.\in\put`, "./in/put"},
	} {
		mounts, err := parseMounts([]string{spec}, false)
		if err != nil || [2]string{mounts[0].Dir, mounts[0].Path} != want {
			t.Errorf("%s: got %+v and %v, want %q", spec, mounts, err, want)
		}
	}
}
