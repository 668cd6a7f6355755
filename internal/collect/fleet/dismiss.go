package fleet

// DismissTarget is RemoveTarget for one whose instances are known to be stopped on purpose, however they fared.
func (f *Fleet) DismissTarget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t, ok := f.targets[name]
	if !ok {
		return
	}
	for key := range t.instances {
		if in, known := f.instances[key]; known && in.target == t {
			in.target, in.retired = nil, true
			f.departed[key] = true
		}
	}
	delete(f.targets, name)
	f.listing = nil
}
