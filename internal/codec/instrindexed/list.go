package instrindexed

import (
	"github.com/pgokit/pgokit/funcref"
	"github.com/pgokit/pgokit/internal/model/instr"
	"github.com/pgokit/pgokit/internal/source"
)

// List returns the content of a file as it stands, in the order of its hash
// table. A memory profile is passed over.
func List(src *source.Source) (*instr.Profile, error) {
	f, err := readWhole(src, nil)
	if err != nil {
		return nil, err
	}
	listing := new(instr.Profile)
	listing.Header, err = f.readSections(src)
	if err != nil {
		return nil, err
	}
	listing.Flags = f.flags & instr.KnownFlags

	listing.Records = make([]instr.Record, 0, f.expectedRecords())
	d := decoder{version: f.version}
	err = f.walk(func(r *encodedRecord) error {
		record := d.decode(r).Clone()
		record.Function = funcref.Name(string(r.name))
		listing.Records = append(listing.Records, record)
		return src.Interrupted()
	})
	return listing, err
}
