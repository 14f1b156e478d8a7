"""A group's `podTemplate`: its parts, what is the operator's in a pod, and the rules that keep the two apart."""
