//go:build !(linux && amd64)

package image

import (
	"errors"
	"fmt"
	"os"
	"runtime"
)

func readOrMap(path string, _ bool) (data []byte, mapped bool, err error) {
	data, err = os.ReadFile(path)
	return data, false, err
}

func (*Image) mapCode() error {
	return fmt.Errorf("running an image needs linux/amd64, and this is %s/%s: %w", runtime.GOOS, runtime.GOARCH, errors.ErrUnsupported)
}

func (*Image) unmap() error {
	return nil
}
