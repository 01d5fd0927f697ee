package instr

// Traits are the facts about some records that decide which versions fit them.
// The zero value is that of no records.
type Traits struct {
	hasRecords     bool
	hasBitmap      bool
	hasVTableSites bool
	hasUniformity  bool
	hashes         hashCensus
}

// Add notes a record of a profile that has the given flags.
func (t *Traits) Add(r *Record, flags Flags) {
	t.hasRecords = true
	if flags&(IR|Context) == 0 {
		t.hashes.add(r.Name(), r.Hash)
	}
	if r.Extra != nil {
		t.hasBitmap = t.hasBitmap || len(r.Extra.Bitmap) > 0
		t.hasVTableSites = t.hasVTableSites || len(r.Extra.Sites[VTable]) > 0
		t.hasUniformity = t.hasUniformity || len(r.Extra.Uniformity) > 0
	}
}

// Include notes the records that o has seen.
func (t *Traits) Include(o *Traits) {
	t.hasRecords = t.hasRecords || o.hasRecords
	t.hasBitmap = t.hasBitmap || o.hasBitmap
	t.hasVTableSites = t.hasVTableSites || o.hasVTableSites
	t.hasUniformity = t.hasUniformity || o.hasUniformity
	t.hashes.include(&o.hashes)
}

// HasRecords reports whether any record was noted.
func (t *Traits) HasRecords() bool { return t.hasRecords }

// Guess judges the hashes of a compiler's output that does not state its version.
func (t *Traits) Guess() Guess { return t.hashes.guess() }

// ProvesWide reports whether some front-end hash can only be from a clang before 22.
func (t *Traits) ProvesWide() bool { return t.hashes.provesWide() }

// Traits returns the traits of the records.
func (p *Profile) Traits() *Traits {
	t := new(Traits)
	for i := range p.Records {
		t.Add(&p.Records[i], p.Flags)
	}
	return t
}
