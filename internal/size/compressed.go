package size

import (
	"cmp"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// whileCompressing makes the model of a file, and meanwhile finds its CompressedBytes. The level
// is zstd's default, as the best takes about five times as long.
func whileCompressing(file []byte, model func() (*Image, error)) (*Image, error) {
	var compressing sync.WaitGroup
	var compressed int
	var compressErr error
	compressing.Go(func() { compressed, compressErr = compressedSize(file) })
	img, err := model()
	compressing.Wait()
	if img != nil {
		img.CompressedBytes = compressed
	}
	return img, cmp.Or(compressErr, err)
}

func compressedSize(file []byte) (int, error) {
	e, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return 0, err
	}
	return len(e.EncodeAll(file, nil)), nil
}
