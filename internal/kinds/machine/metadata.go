package machine

// Metadata is how instance metadata may be reached. The zero value is one that was not read.
type Metadata struct {
	HopLimit int32 `json:"HopLimit"`
	// Tokens is required, optional or "".
	Tokens   string `json:"Tokens"`
	Disabled bool   `json:"Disabled"`
}
