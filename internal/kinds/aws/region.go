package aws

import "regexp"

var regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+`)

// RegionOfZone returns the region that a zone's name begins with, or "".
func RegionOfZone(zone string) string { return regionPattern.FindString(zone) }
