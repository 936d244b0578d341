package machine

// A Disk is an EBS volume that a machine is launched with.
type Disk struct {
	Device    string `json:"Device"`
	Encrypted bool   `json:"Encrypted"`
	// Key is the id, ARN or alias of its KMS key, or "" for the region's default.
	Key string `json:"Key"`
}
