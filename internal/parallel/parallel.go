// Package parallel runs short loops on a persistent pool of goroutines.
//
// A solver iteration is a chain of loops that last microseconds each, so the
// workers spin briefly between loops instead of going back to the scheduler.
package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// spinTime is how long a goroutine polls before it sleeps. It is about the cost
// of waking a sleeping thread.
const spinTime = 60 * time.Microsecond

// shared is the process's one pool. Its goroutines start on first use.
var shared = pool{size: runtime.GOMAXPROCS(0)}

// Workers returns GOMAXPROCS as it was when the process started. Every worker
// index is below it. It never changes, so it can size per-worker storage.
func Workers() int { return shared.size }

// For calls body(worker, i) for each i in [0, n) and returns when all calls have.
// Items are handed out in increasing order to whichever worker is free, and the
// caller takes part as worker 0. Within one For, calls with the same worker never overlap.
//
// When the pool is serving another loop, nested or concurrent, the caller runs
// every item itself. So it does when n is 1, which leaves the pool to the body.
// A panic in body resurfaces in the caller. For does not allocate, though
// making a closure or method value to pass to it does.
func For(n int, body func(worker, i int)) { shared.run(n, body) }

type pool struct {
	size int
	busy atomic.Bool // held for the length of a loop; guards the plain fields

	helpers []*sleeper // helpers[w-1] is worker w
	caller  sleeper
	n       int
	body    func(worker, i int)
	failure atomic.Pointer[any]

	_ [64]byte // the polled counters get their own cache line
	// offer holds the number of workers invited, above the number of items not yet taken.
	// Taking an item is what entitles a worker to read n and body.
	offer      atomic.Uint64
	unfinished atomic.Int64
	_          [64]byte
}

const (
	itemBits = 48
	itemMask = 1<<itemBits - 1
)

func (p *pool) run(n int, body func(worker, i int)) {
	workers := min(n, p.size)
	if workers > 1 && !p.busy.Load() {
		workers = min(workers, runtime.GOMAXPROCS(0))
	}
	if workers <= 1 || !p.busy.CompareAndSwap(false, true) {
		for i := range n {
			body(0, i)
		}
		return
	}
	p.grow(workers)
	p.n, p.body = n, body
	p.unfinished.Store(int64(n))
	p.offer.Store(uint64(workers)<<itemBits | uint64(n))
	for _, helper := range p.helpers[:workers-1] {
		helper.wake()
	}
	defer p.finish()
	p.drain(0)
}

// grow starts goroutines until there are enough for a loop of that many workers.
func (p *pool) grow(workers int) {
	if p.caller.bell == nil {
		p.caller.bell = make(chan struct{}, 1)
	}
	for len(p.helpers) < workers-1 {
		helper := &sleeper{bell: make(chan struct{}, 1)}
		p.helpers = append(p.helpers, helper)
		go p.serve(len(p.helpers), helper)
	}
}

func (p *pool) serve(worker int, self *sleeper) {
	for {
		self.await(func() bool { return invites(p.offer.Load(), worker) })
		p.drain(worker)
	}
}

func invites(offer uint64, worker int) bool {
	return offer&itemMask != 0 && worker < int(offer>>itemBits)
}

// drain runs items until none is left to take.
func (p *pool) drain(worker int) {
	var taken int64
	returned := false
	defer func() {
		if !returned {
			taken += p.abandon(recover())
		}
		if taken > 0 && p.unfinished.Add(-taken) == 0 && worker != 0 {
			p.caller.wake()
		}
	}()
	for offer := p.offer.Load(); invites(offer, worker); offer = p.offer.Load() {
		if p.offer.CompareAndSwap(offer, offer-1) {
			taken++
			p.body(worker, p.n-int(offer&itemMask))
		}
	}
	returned = true
}

// abandon records the first panic, withdraws the items not yet taken and counts them.
func (p *pool) abandon(failure any) int64 {
	if failure != nil {
		p.failure.CompareAndSwap(nil, &failure)
	}
	return int64(p.offer.Swap(0) & itemMask)
}

// finish waits for the items that other workers took and frees the pool.
func (p *pool) finish() {
	p.caller.await(func() bool { return p.unfinished.Load() == 0 })
	failure := p.failure.Swap(nil)
	p.body = nil
	p.busy.Store(false)
	if failure != nil {
		panic(*failure)
	}
}

// A sleeper lets one goroutine wait for a condition that others make true.
type sleeper struct {
	asleep atomic.Bool
	bell   chan struct{}
}

// await returns once ready has reported true.
func (s *sleeper) await(ready func() bool) {
	for !poll(ready) {
		s.asleep.Store(true)
		if ready() && s.asleep.CompareAndSwap(true, false) {
			return
		}
		<-s.bell
	}
}

// wake must follow every change that can make the awaited condition true.
func (s *sleeper) wake() {
	if s.asleep.Load() && s.asleep.CompareAndSwap(true, false) {
		s.bell <- struct{}{}
	}
}

// poll reports whether ready came true within spinTime.
func poll(ready func() bool) bool {
	if ready() {
		return true
	}
	for start := time.Now(); time.Since(start) < spinTime; {
		for range 32 {
			if ready() {
				return true
			}
		}
	}
	return false
}
