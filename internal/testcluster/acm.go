package testcluster

import (
	"maps"
	"time"
)

// CertificateARN returns that of a certificate in the clusters' region, which is always the same for a name.
func CertificateARN(name string) string {
	id := digest(name)
	return "arn:aws:acm:" + Region + ":" + Account + ":certificate/" + id[:8] + "-" + id[8:12] + "-4000-8000-" + id[12:24]
}

// NoCertificates saves an empty list of ACM's.
func NoCertificates(c *Cluster) {
	c.Extra["aws/certificates.json"] = Object{"CertificateSummaryList": []Object{}}
}

// ACMCertificate lists and describes one that ACM has issued for the domain and renews, unless fields say otherwise.
func ACMCertificate(name, domain string, fields Object) func(*Cluster) {
	return func(c *Cluster) {
		described := Object{
			"CertificateArn": CertificateARN(name),
			"Status":         "ISSUED",
			"Type":           "AMAZON_ISSUED",
			"KeyAlgorithm":   "RSA-2048",
			"NotAfter": Now.Add(
				200 * 24 * time.Hour,
			),
			"RenewalEligibility":      "ELIGIBLE",
			"SubjectAlternativeNames": []string{domain},
		}
		maps.Copy(described, fields)
		listed := maps.Clone(described)
		listed["SubjectAlternativeNameSummaries"] = []string{domain}
		delete(listed, "SubjectAlternativeNames")
		delete(listed, "RenewalSummary")
		if c.Extra["aws/certificates.json"] == nil {
			NoCertificates(c)
		}
		all := c.Extra["aws/certificates.json"].(Object)
		all["CertificateSummaryList"] = append(all["CertificateSummaryList"].([]Object), listed)
		c.Extra["aws/certificate-"+name+".json"] = Object{"Certificate": described}
	}
}

// Listens saves a load balancer's only listener. It is for HTTP without a certificate's ARN, and else for HTTPS.
func (c *Cluster) Listens(b *Balancer, certificate string) {
	listener := Object{"LoadBalancerArn": b.LoadBalancerArn, "Port": 80, "Protocol": "HTTP"}
	if certificate != "" {
		listener["Port"], listener["Protocol"], listener["Certificates"] = 443, "HTTPS", []Object{{"CertificateArn": certificate}}
	}
	c.Extra["aws/listeners-"+*b.LoadBalancerName+".json"] = Object{"Listeners": []Object{listener}}
}
