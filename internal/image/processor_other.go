//go:build !(linux && amd64)

package image

import "errors"

func checkProcessor([]Feature) error { return errors.ErrUnsupported }
