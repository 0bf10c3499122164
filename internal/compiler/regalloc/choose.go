package regalloc

// lookahead is how many instructions a value without its home looks ahead for claims on a register.
const lookahead = 24

// choose frees and returns a register for v that is not blocked. Those in tied would save a move.
func (a *Allocator) choose(v VReg, blocked, tied RegSet) Reg {
	w := a.webOf(v)
	allowed := a.machine.Allocatable[a.values[v].class] &^ blocked
	free := allowed &^ a.occupied
	switch {
	case free.Has(w.home) && (tied.Has(w.home) || free&tied == 0 || w.hint == w.home || !a.isLocal(w)):
		return w.home
	case allowed.Has(w.home) && !free.Has(w.home) && a.displace(w, free):
		return w.home
	case w.joined && free.Has(w.last):
		return w.last
	case free&tied != 0:
		return (free & tied).First()
	case free&a.paid != 0:
		return a.leastClaimed(free&a.paid, v)
	}
	victim := a.victim(allowed & a.occupied)
	if free != 0 && (victim == NoReg || !a.isSpare(victim)) {
		return free.First()
	}
	a.evict(victim)
	return victim
}

// isSpare reports whether a register's value can be dropped with no store and no reload soon.
func (a *Allocator) isSpare(r Reg) bool {
	v := a.holds[r]
	return a.values[v].constant || !a.dirty.Has(r) && !a.usedSoon(v)
}

// displace tries to clear a web's home of the value that has borrowed it.
func (a *Allocator) displace(w *web, free RegSet) bool {
	guest := a.holds[w.home]
	// Even a constant is worth keeping, if it is needed again and any other register would do as well.
	if a.isLocal(w) && w.hint != w.home && free&a.paid != 0 && (!a.isSpare(w.home) || a.usedSoon(guest)) {
		return false
	}
	if a.isSpare(w.home) {
		a.evict(w.home)
		return true
	}
	if room := free & a.paid &^ a.reading; room != 0 && a.usedSoon(guest) {
		to := a.leastClaimed(narrow(room, a.values[guest].home.Set()), guest)
		a.plan(inOrder, guest, w.home.Loc(), to.Loc())
		a.shift(w.home, to)
		return true
	}
	if a.usedSoon(guest) {
		return false
	}
	a.evict(w.home)
	return true
}

// leastClaimed returns the free register that v is likely to be able to keep longest.
func (a *Allocator) leastClaimed(free RegSet, v VReg) Reg {
	w := a.webOf(v)
	end := min(a.inst+lookahead, InstID(len(a.f.Insts)))
	if next := a.values[v].nextUse; next == never || a.values[v].constant {
		end = min(end, a.inst+1+InstID(min(next-clamp(a.now), lookahead)))
		if next == never {
			end = a.inst + 1
		}
	} else {
		end = min(end, InstID(w.ranges[len(w.ranges)-1].end+1)/2)
	}
	for i := a.inst; i < end; i++ {
		free = narrow(free, ^a.claims.at[readAt(i)])
		if a.f.Insts[i].Call {
			break
		}
	}
	return narrow(free, w.hints).First()
}

// victim returns the candidate whose value is needed last, or NoReg if there are none. Values that
// are cheaper to bring back count as farther off.
func (a *Allocator) victim(candidates RegSet) Reg {
	best, bestScore := NoReg, int64(-1)
	for r := range candidates.All {
		v := a.holds[r]
		score := int64(a.values[v].nextUse-clamp(a.now)) + 1
		if a.values[v].constant {
			score *= 8
		}
		if !a.dirty.Has(r) {
			score *= 2
		}
		if a.values[v].home != r {
			score *= 2
		}
		if best == NoReg || score > bestScore {
			best, bestScore = r, score
		}
	}
	return best
}
