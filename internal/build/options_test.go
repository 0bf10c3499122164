package build

import "testing"

func TestOptionsHaveOneSpelling(t *testing.T) {
	for flags, want := range map[string]string{
		"":                             "",
		"--obfuscate":                  "--obfuscate",
		"--call-stack-features=names":  "--call-stack-features=func-idx,names",
		"--call-stack-features=lines":  "--call-stack-features=ip,trap-ip,lines",
		"--call-stack-features=all,ip": "--call-stack-features=all",
		"--obfuscate --call-stack-features=lines --call-stack-features=ip": "--call-stack-features=ip,lines --obfuscate",
	} {
		o, err := ParseOptions(flags)
		if got := o.String(); got != want || err != nil {
			t.Errorf("%q is spelled %q (%v), want %q", flags, got, err, want)
		}
	}
	for _, flags := range []string{"--fast", "--call-stack-features=pc"} {
		if _, err := ParseOptions(flags); err == nil {
			t.Errorf("%q was accepted", flags)
		}
	}
}
