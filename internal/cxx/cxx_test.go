package cxx

import (
	"encoding/binary"
	"strings"
	"testing"

	library "github.com/ianlancetaylor/demangle"
	"pgregory.net/rapid"
)

// These are what clang's typeid gives.
var typeNames = strings.Fields(`
	i PKc Dn 3Top St9bad_alloc NSt3__212system_errorE NSt3__210filesystem16filesystem_errorE
	N12_GLOBAL__N_16HiddenE N3app2db5Error5InnerE N3app2db4WrapINS0_5ErrorEEE N3app2db4WrapINS1_IiEEE2InE
	NSt3__26vectorINS_12basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEENS4_IS6_EEEE
	NSt3__23mapIiPKcNS_4lessIiEENS_9allocatorINS_4pairIKiS2_EEEEEE
	NSt3__25tupleIJi3TopPS1_EEE NSt3__25arrayIlLm3EEE 1VILin3ELb1EJEE 1VILi3ELb0EJ3TopS_ILi1ELb1EJEEEE
	Z4mainE5Local ZL1gvE1L ZL1gvE1L_0 ZN3app2db1fERKNSt3__212basic_stringIcNS1_11char_traitsIcEENS1_9allocatorIcEEEEiE1L`)

func TestTypesAreNamedAsTheWholeDemanglerDoes(t *testing.T) {
	for _, mangled := range typeNames {
		want, err := library.ToString("_ZTS"+mangled, library.LLVMStyle)
		if got := demangle(mangled); err != nil || "typeinfo name for "+got != want {
			t.Errorf("%s gives %q, want %q, %v", mangled, got, want, err)
		}
	}
}

func TestWhatCannotBeReadStaysMangled(t *testing.T) {
	doubling := "1aI1bS0_E"
	for _, mangled := range []string{"", "PFvvE", "N3app", "9short", "S_", "3Topx", "1aILi", strings.Repeat("P", 1000), "1cI" + doubling + "S_IS1_S1_ES_IS2_S2_ES_IS3_S3_ES_IS4_S4_ES_IS5_S5_ES_IS6_S6_ES_IS7_S7_ES_IS8_S8_ES_IS9_S9_ES_ISA_SA_EE"} {
		if got := demangle(mangled); got != mangled {
			t.Errorf("%q gives %.100q", mangled, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		name := []byte(rapid.SampledFrom(typeNames).Draw(t, "name"))
		name[rapid.IntRange(0, len(name)-1).Draw(t, "at")] = rapid.SampledFrom([]byte("019_EIJKLNPSZin\xff")).Draw(t, "byte")
		if got := demangle(string(name)); got == "" || len(got) > maxText {
			t.Fatalf("%s gives %q", name, got)
		}
	})
}

// Real exceptions are read in test/traps.
func TestAnyMemoryCanBeRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b []byte
		for _, word := range rapid.SliceOfN(rapid.OneOf(rapid.Uint32Range(0, 200), rapid.Uint32()), 2, 50).Draw(t, "words") {
			b = binary.LittleEndian.AppendUint32(b, word)
		}
		address := uint64(rapid.IntRange(0, len(b)-8).Draw(t, "address"))
		is64 := rapid.Bool().Draw(t, "is64")
		if e, ok := Read(b, address, is64); ok {
			t.Fatalf("found %+v with no mark", e)
		}
		binary.LittleEndian.PutUint64(b[address:], class|rapid.Uint64Range(0, dependent).Draw(t, "kind"))
		if e, ok := Read(b, address, is64); ok != (e.Type != "") || e.HasWhat {
			t.Fatalf("got %+v, %v", e, ok)
		}
	})
}
