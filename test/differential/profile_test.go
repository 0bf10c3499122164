//go:build cgo

package differential

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"

	"github.com/pithwasm/pith"
	builder "github.com/pithwasm/pith/internal/build"
)

// A guidance says where the profile of a build comes from.
type guidance int

const (
	unguided guidance = iota
	// A recorded profile is that of a run of the program. A scrambled one has random counts, which need not add up.
	recorded
	scrambled
)

// One program in guideEvery also gets one of its builds with each kind of profile, and one that records a profile.
const guideEvery = 8

func (g *generator) guidedBuilds(from []build) []build {
	truly, falsely, counting := pick(g, from...), pick(g, from...), pick(g, from...)
	truly.name, truly.guidance = "guided", recorded
	falsely.name, falsely.guidance = "misguided", scrambled
	counting.name, counting.options.RecordPGO = "counting", true
	if isEmulated() {
		return []build{truly, falsely} // An image that counts cannot be sent there.
	}
	return []build{truly, falsely, counting}
}

// runGuided is run, for a build that has guidance.
func (b build) runGuided(ctx context.Context, p program) (_ []effect, err error) {
	profile, err := b.profile(ctx, p)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "*.pgo")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.Remove(file.Name())) }()
	if err := errors.Join(file.Close(), os.WriteFile(file.Name(), profile, 0o600)); err != nil {
		return nil, err
	}
	b.guidance, b.options.PGO = unguided, []string{file.Name()}
	return b.run(ctx, p)
}

func (b build) profile(ctx context.Context, p program) ([]byte, error) {
	if b.guidance == scrambled {
		return scrambledProfile(ctx, p.binary)
	}
	counting := build{options: pith.CompileOptions{RecordPGO: true, Checks: b.options.Checks, Fuel: b.options.Fuel}, unverified: true}
	main, err := counting.image(ctx, p.binary)
	if err != nil {
		return nil, err
	}
	defer main.Close()
	if _, err := counting.runImage(ctx, p, main); err != nil {
		return nil, err
	}
	var profile bytes.Buffer
	err = main.WritePGO(&profile)
	return profile.Bytes(), err
}

func scrambledProfile(ctx context.Context, binary []byte) ([]byte, error) {
	options, err := builder.Request{Counting: true, Checks: string(builder.ChecksExplicit)}.Options()
	if err != nil {
		return nil, err
	}
	out, err := builder.Compile(ctx, binary, builder.Config{Options: options, Workers: 1, NoDebugInfo: true})
	if err != nil {
		return nil, err
	}
	r := rand.New(rand.NewPCG(uint64(len(binary)), 3))
	for i := range out.Counts.Words {
		// The small ones can be the indexes of callees.
		out.Counts.Words[i] = r.Uint64N([]uint64{1, 4, 8, 1 << 10, 1 << 12, 1 << r.IntN(len(binary)%2*50+12)}[r.IntN(6)])
	}
	return out.Counts.Encode(), out.Image.Close()
}
