"""What all picture detectors share: choosing frames, crops and rechecks."""
