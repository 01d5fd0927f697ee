package instrindexed

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/codec/instrwire"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// List returns the content of a file as it stands, in the order of its hash
// table. A memory profile is passed over.
func List(src *source.Source) (*instr.Profile, error) {
	data, err := src.ReadAll(instrwire.Buffer(src, nil))
	if err != nil {
		return nil, err
	}
	f := wholeFile{data: data, maxName: src.MaxNameLength}
	if err := f.locateBuckets(); err != nil {
		return nil, err
	}
	listing := new(instr.Profile)
	listing.Header, err = f.readSections(src)
	if err != nil {
		return nil, err
	}
	listing.Flags = f.flags & instr.KnownFlags

	d := decoder{version: f.version}
	err = f.walk(func(r *encodedRecord) bool {
		record := d.decode(r).Clone()
		record.Function = funcref.Name(string(r.name))
		listing.Records = append(listing.Records, record)
		return true
	})
	return listing, err
}
