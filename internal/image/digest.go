package image

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// ParseDigest reads a SHA-256 digest as sha256sum prints it.
func ParseDigest(text string) ([sha256.Size]byte, error) {
	digest, err := hex.DecodeString(text)
	if err != nil || len(digest) != sha256.Size {
		return [sha256.Size]byte{}, fmt.Errorf("%q is not a SHA-256 digest, which is 64 hexadecimal digits", text)
	}
	return [sha256.Size]byte(digest), nil
}

// CheckDigest refuses contents that have another digest than the one in text, unless that is empty.
func CheckDigest(contents []byte, text string) error {
	if text == "" {
		return nil
	}
	want, err := ParseDigest(text)
	if err != nil {
		return err
	}
	if got := sha256.Sum256(contents); got != want {
		return fmt.Errorf("its SHA-256 digest is %x, and should be %x", got, want)
	}
	return nil
}
