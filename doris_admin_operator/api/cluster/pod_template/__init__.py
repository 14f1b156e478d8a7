"""What is the operator's in a pod, and the rules that keep a `podTemplate` away from it."""
