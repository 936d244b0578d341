package bootstrap

import (
	"fmt"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/images"
)

// Systems holds the families by the names that --os takes.
var Systems = map[string]images.Family{
	"al2023":       images.AL2023,
	"al2":          images.AL2,
	"ubuntu":       images.Ubuntu,
	"bottlerocket": images.Bottlerocket,
	"windows":      images.Windows,
}

// maxUserData is EC2's limit, before base64.
const maxUserData = 16 << 10

// UserData returns what makes an image of the family a node of the cluster. The same values give the same text.
func UserData(family images.Family, c Cluster, k Kubelet) (text string, err error) {
	switch family.Bootstrapper() {
	case machine.BootstrapScript:
		text = scriptUserData(c, k)
	case machine.Nodeadm:
		text, err = nodeadmUserData(c, k)
	case machine.Bottlerocket:
		text, err = bottlerocketUserData(c, k)
	case machine.WindowsScript:
		text = windowsUserData(c, k)
	default:
		err = fmt.Errorf("no bootstrapper is known for %q", family)
	}
	if len(text) > maxUserData {
		return "", fmt.Errorf("the user data would have %d bytes, and EC2 takes %d; pass fewer labels and taints", len(text),
			maxUserData)
	}
	return text, err
}
