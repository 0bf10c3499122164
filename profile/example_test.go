package profile_test

import (
	"context"
	"errors"
	"log"
	"os"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/profile"
	"github.com/pithwasm/pith/wasi"
)

func ExampleStartCPU() {
	img, err := pith.Open("app.pith", nil)
	if err != nil {
		log.Fatal(err)
	}
	out, err := os.Create("cpu.pprof")
	if err != nil {
		log.Fatal(err)
	}
	cpu, err := profile.StartCPU()
	if err != nil {
		log.Fatal(err)
	}
	runErr := wasi.Run(context.Background(), img, wasi.Config{Stdout: os.Stdout})
	if err := errors.Join(runErr, img.LoadDebugFile("app.pith.debug"), cpu.Stop(out), out.Close(), img.Close()); err != nil {
		log.Fatal(err)
	}
}
