package build

import (
	"errors"
	"sync"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
)

// maxSizeWorkers bounds the memory of Sizes, since each worker holds a whole frame table's items.
const maxSizeWorkers = 2

// Sizes returns the size that img would have if it were built with each of the options. They and img
// must have native frames. Then the code is the same, and the debug file has all that this needs.
func Sizes(img *image.Image, debug *debuginfo.File, options []Options) ([]int, error) {
	tables := map[frametable.Layers]func() ([]byte, error){}
	for _, o := range options {
		layers := o.tables()
		tables[layers] = sync.OnceValues(func() ([]byte, error) { return frametable.EncodeCompact(debug.Frames, layers) })
	}
	var group sync.WaitGroup
	workers := make(chan struct{}, maxSizeWorkers)
	sizes, errs := make([]int, len(options)), make([]error, len(options))
	for i, o := range options {
		workers <- struct{}{}
		group.Go(func() {
			defer func() { <-workers }()
			sources, _ := debuginfo.EncodeSources(debug.Frames, debug.Source, o.sourceLayers())
			frames, err := tables[o.tables()]()
			header := img.Header
			header.Options = o.String()
			sizes[i], errs[i] = img.SizeWith(header, frames, sources), err
		})
	}
	group.Wait()
	return sizes, errors.Join(errs...)
}
