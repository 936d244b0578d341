package collected

import (
	"maps"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// The pieces that hold a record or another piece are written apart.
const wholePiece, ifMissingPiece, overridePiece = "whole", "installs", "amends"

// kinds and pieces hold all that a snapshot can have, by the names that their declarations give them there.
var kinds, pieces = declared()

func declared() (map[string]snapshot.Kind, map[string]snapshot.Piece) {
	kinds, pieces := map[string]snapshot.Kind{}, map[string]snapshot.Piece{}
	for _, kind := range snapshot.Kinds() {
		if id := kind.Spec().ID; id != "" {
			kinds[id] = kind
		}
		maps.Copy(pieces, kind.Spec().Pieces)
	}
	return kinds, pieces
}
