package aws

import (
	"slices"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// page holds the ways in which a reply says that another page follows.
type page struct {
	IsTruncated, Truncated        bool
	Marker, NextMarker, NextToken string
}

func (p page) continues() bool {
	return p.IsTruncated || p.Truncated || p.Marker+p.NextMarker+p.NextToken != ""
}

// A pagedRecord is one resource's list, which can be saved in several pages.
type pagedRecord interface {
	snapshot.Record
	isPartial() bool
	// leaveOpen makes it partial.
	leaveOpen()
	// include adds the entries of another page.
	include(other pagedRecord)
}

func isPartial(record snapshot.Record) bool {
	paged, ok := record.(pagedRecord)
	return ok && paged.isPartial()
}

// areOneReply reports whether the records of a file are one, or the pages of one.
func areOneReply(records []snapshot.Record) bool {
	return len(records) > 0 && len(xslices.Filter(records[:len(records)-1], isPartial)) == len(records)-1
}

// joinPages moves the entries of each page that continues into the last page of its list, which then stands for all.
// Without a last page the first does, and stays partial.
func joinPages(reads snapshot.Reads) {
	type list struct {
		kind snapshot.Kind
		key  string
	}
	pages := map[list][]pagedRecord{}
	for _, read := range reads {
		for kind, records := range read.Records {
			for _, record := range records {
				if paged, ok := record.(pagedRecord); ok && read.Collection == nil {
					pages[list{kind, record.Key()}] = append(pages[list{kind, record.Key()}], paged)
				}
			}
		}
	}
	isJoined := map[snapshot.Record]bool{}
	for _, all := range pages {
		earlier, last := xslices.Filter(all, pagedRecord.isPartial), xslices.Without(all, pagedRecord.isPartial)
		if len(last) == 0 {
			last, earlier = earlier[:1], earlier[1:]
		}
		for _, page := range earlier {
			isJoined[page] = true
			for _, whole := range last {
				whole.include(page)
			}
		}
	}
	if len(isJoined) == 0 {
		return
	}
	for _, read := range reads {
		for kind, records := range read.Records {
			read.Records[kind] = slices.DeleteFunc(records, func(record snapshot.Record) bool { return isJoined[record] })
		}
	}
}

// LeaveOpen says of the last entry of a page that the next page may have more of it.
func LeaveOpen(records []snapshot.Record) {
	if len(records) == 0 {
		return
	}
	if paged, ok := records[len(records)-1].(pagedRecord); ok {
		paged.leaveOpen()
	}
}
