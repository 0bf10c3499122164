package sys

// syncCode does nothing, since instruction caches follow stores.
func syncCode(uint64, uint64) {}
