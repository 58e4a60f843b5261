package agent

import (
	"encoding/base64"
	"net/http"
	"slices"

	"github.com/toolpost/toolpost/internal/agent/convo"
)

const (
	maxImageBytes    = 5 << 20 // of base64, which is Anthropic's limit
	usableImages     = "a PNG, JPEG, GIF or WebP image of at most 5 MiB in base64"
	hiddenImagesNote = "\n[The images here are left out, because the model's API refused an image.]"
)

// usableImage labels an image by its bytes, and reports whether the APIs take its kind and size.
func usableImage(image convo.Image) (convo.Image, bool) {
	if len(image.Data) > maxImageBytes {
		return image, false
	}
	data, err := base64.StdEncoding.DecodeString(image.Data)
	image = convo.Image{MIMEType: http.DetectContentType(data), Data: base64.StdEncoding.EncodeToString(data)}
	return image, err == nil && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MIMEType)
}

// hideSuspectImages is for a request that was refused. An image with too many pixels, or
// for a model that takes none, would otherwise fail every later request too. Those that
// the user has just sent stay, since an answer without them would be of no use.
func (r *run) hideSuspectImages() (hid bool) {
	last := r.window[len(r.window)-1]
	if last.Role == convo.User {
		return r.hideImages(last.Seq)
	}
	return r.hideImages(last.Seq + 1)
}

// hideImages takes the images before a Seq out of the window. They stay in the store.
func (r *run) hideImages(before int64) (hid bool) {
	for i := range r.window {
		if m := &r.window[i]; m.Seq < before && len(m.Extra.Images) > 0 {
			m.Text, m.Extra.Images = m.Text+hiddenImagesNote, nil
			r.imagesFrom, hid = before, true
		}
	}
	return hid
}
