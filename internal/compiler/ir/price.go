package ir

// The bytes that an instruction is worth if it runs once a call, or with a profile, as often as is hot.
const priceForSpeed, priceForSize, priceWhenHot = 1, 0.25, 2

// Price returns how many bytes one more instruction must save to be worth its time, if it runs so often for each call.
func (f *Func) Price(freq float32) float32 {
	// The conversions keep products from being fused with sums, which only some hosts would do.
	switch {
	case f.Profiled:
		return float32(priceWhenHot * f.Calls * freq)
	case f.Small:
		return float32(priceForSize * freq)
	}
	return float32(priceForSpeed * freq)
}
